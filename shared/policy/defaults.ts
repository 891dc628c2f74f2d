import { DAY, HOUR, SECOND } from '../units/duration.ts';
import type { Limits, Policy } from './policy.ts';

const LIMITS: Record<Policy['preset'], Limits> = {
  production: {
    targetsPerRun: 100,
    servicePercent: 30,
    fleetPercent: 30,
    concurrentRuns: 100,
    runsPerDay: 1000,
    faultDurationMs: HOUR,
  },
  staging: {
    targetsPerRun: 1000,
    servicePercent: 100,
    fleetPercent: 100,
    concurrentRuns: 100,
    runsPerDay: 10_000,
    faultDurationMs: 12 * HOUR,
  },
};

/** What a squall.yaml that names only its preset means. */
export function defaultPolicy(preset: Policy['preset'] = 'production'): Policy {
  return {
    preset,
    limits: { ...LIMITS[preset] },
    protectedTags: {},
    clusters: [],
    protectedNamespaces: [],
    approval: 'other',
    adHoc: 'allow',
    pinnedSessionRoles: [],
    templateLifetimeMs: 90 * DAY,
    leaseTimeoutMs: 8 * SECOND,
    killAlarms: [],
    blackouts: [],
    channels: {},
    metrics: {},
    apps: {},
    teams: {},
    databases: {},
    audit: { retentionDays: 365, mode: 'governance' },
    opsCenter: false,
    volumeKeys: [],
  };
}
