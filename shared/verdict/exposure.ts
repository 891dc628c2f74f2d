import { EVENT_UNITS, type Exposure, hasAffectedAnything } from '../protocol/exposure.ts';
import type { Effect } from '../protocol/report.ts';
import { inconclusive } from '../run/outcomes.ts';
import type { HostEvidence, Outcome, StepRecord } from '../run/run.ts';

/** The part of the requested share that a pass needs. */
const MIN_COVERAGE = 0.9;
const MIN_EVENT_COUNT = 5;
/** A fault that picks events at random falls this many standard deviations short in about 1 run of 700. */
const SAMPLING_DEVIATIONS = 3;

export function isEventUnit(unit: Exposure['unit']): boolean {
  return EVENT_UNITS.some((eventUnit) => eventUnit === unit);
}

export function formatExposure({ affected, eligible, unit }: Exposure): string {
  const round = (value: number): number => Number(value.toFixed(unit === 'cores' ? 2 : 0));
  return `${round(affected)} of ${round(eligible)} ${unit}`;
}

/** Whether the fault reached 90% of the requested share, allowing for sampling error. */
export function hasRequestedCoverage({ affected, eligible, unit, requestedShare = 1, maxAffected }: Exposure): boolean {
  const expected = Math.min(requestedShare * eligible, maxAffected ?? Infinity);
  const deviation = isEventUnit(unit) ? Math.sqrt(expected * (1 - requestedShare)) : 0;
  return affected >= MIN_COVERAGE * expected - SAMPLING_DEVIATIONS * deviation;
}

/** The targets of a step, without a host that only runs guards. */
export function getFaultedHosts(step: StepRecord): [id: string, host: HostEvidence][] {
  return Object.entries(step.hosts).filter(([, { watcher }]) => !watcher);
}

function findShortfall({ fault, exposure }: Effect, hostId: string): string | undefined {
  if (!exposure) return `The exposure to ${fault} on ${hostId} could not be measured. Run the experiment again`;
  const { affected, unit, requestedShare = 1, maxAffected = Infinity, excluded, remedy } = exposure;
  const measured = `${fault} on ${hostId} affected ${formatExposure(exposure)}`;
  if (!hasRequestedCoverage(exposure)) {
    const requested = `${Number((100 * requestedShare).toPrecision(3))}%`;
    return `${measured}, and the template requests ${requested}. ${remedy ?? ''}`.trim();
  }
  const minCount = isEventUnit(unit) ? Math.min(MIN_EVENT_COUNT, maxAffected) : Number.MIN_VALUE;
  if (affected >= minCount) return undefined;
  const exclusions = excluded && isEventUnit(unit) ? ', not counting probes, health checks and other programs' : '';
  const needed = isEventUnit(unit) ? `, and a pass needs ${minCount}` : '';
  const advice = 'Check the matchers, and send the service traffic (traffic.requests) or lengthen the fault.';
  return `${measured}${exclusions}${needed}. ${remedy ?? advice}`;
}

/** Exposure: did the service meet each fault on each target? */
export function findLowExposure(step: StepRecord): Outcome | undefined {
  const [shortfall] = getFaultedHosts(step).flatMap(([id, { effects = [] }]) =>
    effects.flatMap((effect) => findShortfall(effect, id) ?? []),
  );
  return shortfall === undefined ? undefined : inconclusive('low-exposure', shortfall);
}

/** An API call can take effect after its last measurement, so only an agent can show that nothing was affected. */
function isMeasuredAsUnaffected({ api, ended, effects = [], cleanup }: HostEvidence): boolean {
  if (cleanup?.state === 'untouched') return true;
  if (api || !ended || effects.length === 0) return false;
  return effects.every(({ exposure }) => exposure !== undefined && !hasAffectedAnything(exposure));
}

/** These faults lead traffic through a proxy of Squall's, so clients fail from its death until the undo. */
function hasLostProxy({ effects = [], ended, cleanup }: HostEvidence): boolean {
  const hasProxy = effects.some(({ fault }) => /^(http-|traffic-record$|dns-failure$)/.test(fault));
  return hasProxy && cleanup?.state !== 'gone' && (!ended || ended.cause === 'vanished' || ended.cause === 'error');
}

/** Attribution: a failure says nothing about a fault that affected nothing on any target, or that broke down. */
export function attributeFailure(step: StepRecord, outcome: Outcome): Outcome {
  const [brokenId] = getFaultedHosts(step).find(([, host]) => hasLostProxy(host)) ?? [];
  if (outcome.verdict === 'failed' && brokenId) {
    const cause = `Squall's agent or proxy on ${brokenId} ended during the fault, which may have caused this`;
    return inconclusive('fault-ended-early', `${outcome.reason}. ${cause}. Run the experiment again`);
  }
  const hosts = getFaultedHosts(step).map(([, host]) => host);
  const [effect] = hosts.flatMap(({ effects = [] }) => effects);
  if (outcome.verdict !== 'failed' || !effect || !hosts.every(isMeasuredAsUnaffected)) return outcome;
  const cause = `The fault did not cause this: ${effect.fault} affected nothing (${effect.measured})`;
  const remedy = "Find what else is wrong with the service, and check the fault's matchers";
  return inconclusive('unrelated-breach', `${outcome.reason}. ${cause}. ${remedy}`);
}
