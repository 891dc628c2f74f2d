import type { UploadForm } from '../ports/leases.ts';

export interface LeaseLinks {
  /** Replaces the plan's URL, which dies with the credentials that signed it. */
  lease: string;
  /** PUT `GUARD_TOMBSTONE` here, with these headers, to stop every host. */
  stop: { url: string; headers: Record<string, string> };
  /** POST reports here, under `reportKey`. */
  reports: UploadForm;
  /** POST a recording's parts here. Only for a step that records. */
  recording?: UploadForm;
}

/** In the order in which a lease passes through them. */
export const LEASE_STATES = ['preparing', 'reconnecting', 'live'] as const;

/**
 * While `preparing`, hosts set up, report `ready` and wait, so that one host's refusal means that none injects.
 * While `reconnecting`, hosts close open connections for a fault that needs it, report `reconnected` and wait.
 * A step with a single host skips `preparing`.
 */
export interface OpenLease {
  format: 1;
  state: (typeof LEASE_STATES)[number];
  counter: number;
  /** The control plane's clock just before the write. */
  writtenAt: number;
  links: LeaseLinks;
}

export interface Tombstone {
  format: 1;
  state: 'stopped';
  /** `completed` at a step's ordinary end; otherwise the run's result code. */
  code: string;
  /** Whether hosts should wait for recovery and report it. */
  awaitRecovery: boolean;
}

export type Lease = OpenLease | Tombstone;

export const GUARD_TOMBSTONE: string = JSON.stringify({
  format: 1,
  state: 'stopped',
  code: 'guard-tripped',
  awaitRecovery: true,
} satisfies Tombstone);

export const LEASE_PREFIX = 'leases/';

/** Each step has a lease of its own, because a tombstone is final. */
export function leaseKey(runId: string, step: number): string {
  return `${LEASE_PREFIX}${runId}/${step}`;
}
