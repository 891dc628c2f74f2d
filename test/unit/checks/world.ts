import { armChecks } from '../../../shared/checks/arm.ts';
import { judgeChecks } from '../../../shared/checks/judge.ts';
import { checkRecovery } from '../../../shared/checks/recovery.ts';
import { pollIntervalMs, watchChecks } from '../../../shared/checks/watch.ts';
import { EPOCH } from '../../support/memory/clock.ts';
import { memoryServices } from '../../support/memory/services.ts';

export const MIN = 60_000;
export const DAY = 1440 * MIN;
/** The fault begins here. */
export const T0 = EPOCH;

export function metric(name, { stat = 'Average', dimensions = {}, ...rest } = {}) {
  const source = { kind: 'cloudwatch', namespace: 'Shop', name, dimensions, stat };
  return { name, source, periodMs: MIN, lagMs: 2 * MIN, missing: 'unknown', traffic: false, ...rest };
}

export const perHost = (name) => metric(name, { dimensions: { Host: '${target.id}' } });
export const below = (threshold, forMs = 0) => ({ kind: 'threshold', metric: 'm', operator: '<', threshold, forMs });
export const relative = (kind, more = {}) => ({
  kind,
  metric: 'm',
  direction: 'above',
  deviation: 0.2,
  forMs: 0,
  ...more,
});
export const hosts = (...ids) => ids.map((id) => ({ id, app: 'orders', zone: 'a', address: '10.0.0.1' }));

export function template({ assertions = [], postVerify = [], metrics = [metric('m')], faultMs = 10 * MIN, ...rest }) {
  return {
    id: 't',
    targets: [{ app: 'orders', amount: { instances: 1 } }],
    blackouts: [],
    guards: [],
    steps: [[{ type: 'noop', args: {}, durationMs: faultMs }]],
    restMs: 0,
    baselineMs: 5 * MIN,
    metrics,
    assertions,
    rollback: { recoverWithinMs: 5 * MIN, postVerify },
    ...rest,
  };
}

/** `value(minute, {name, host, partial, now})` gives each point; minute 0 is the fault's first. */
export function world({
  value = () => 1,
  alarm,
  faultOffsetMs = 0,
  scope = { targets: hosts('a'), controls: [] },
  ...options
}) {
  const spec = template(options);
  const s = memoryServices({ hosts: 0 });
  const reads = [];
  const minute = () => (s.clock.now() - T0) / MIN;
  s.metrics = {
    read: async (wanted, from, to) =>
      wanted.map(({ name, source, periodMs }) => {
        reads.push({ name, from, to, periodMs });
        const points = [];
        for (let at = Math.ceil(from / periodMs) * periodMs; at < Math.min(to, s.clock.now()); at += periodMs) {
          const partial = at + periodMs + MIN > s.clock.now();
          const found = value((at - T0) / MIN, {
            name,
            host: source.dimensions.Host,
            partial,
            now: minute(),
            periodMs,
          });
          if (found !== undefined) points.push([at, found]);
        }
        return { points };
      }),
    alarms: async ([name]) => ({ [name]: { since: 0, lagMs: 3 * MIN, ...alarm(minute()) } }),
  };
  const until = async (ask) => {
    for (let asked = 0; asked < 5000; asked++) {
      const answer = await ask();
      if (!('waitMs' in answer)) return answer;
      s.clock.advance(answer.waitMs);
    }
    throw new Error('it never stopped waiting');
  };
  const fault = { from: T0 + faultOffsetMs, to: T0 + faultOffsetMs + spec.steps[0][0].durationMs };
  let armed = null;
  const arm = async () => {
    const answer = await until(() => armChecks(s, spec, scope, T0));
    armed = answer.armed;
    return answer;
  };
  const hold = async () => {
    if (!armed) await arm();
    for (; s.clock.now() < fault.to; s.clock.advance(pollIntervalMs(spec))) {
      const { stop } = await watchChecks(s, spec, armed, scope, T0);
      if (stop) return stop;
    }
  };
  const after = async (ask) => {
    if (!armed) await arm();
    s.clock.advance(Math.max(0, fault.to - s.clock.now()));
    return until(ask);
  };
  const judge = async () => (await after(() => judgeChecks(s, spec, armed, scope, fault))).results[0];
  const recover = () => after(() => checkRecovery(s, spec, armed, scope, fault.to));
  return { s, spec, reads, minute, arm, hold, judge, recover };
}

/** Seeded noise in [-1, 1). */
export function wobble(...keys) {
  const x = Math.sin(keys.reduce((sum, key, index) => sum + key * (12.9898 + 65.243 * index), 0)) * 43758.5453;
  return 2 * (x - Math.floor(x)) - 1;
}
