import { abortRun } from '../../shared/run/abort.ts';
import { engageKillSwitch, releaseKillSwitch } from '../../shared/run/kill-switch.ts';
import { startRun } from '../../shared/run/start.ts';
import { healthGuard, pause, requestFor, scheduleOf, selector, specOf } from '../support/memory/specs.ts';
import { invoke } from './lambda.ts';

export const STORM_MS = 25_000;

function someTemplate(world, id) {
  const amount = world.chance(0.05)
    ? { percent: 100 }
    : world.pick([{ instances: 1 }, { instances: 1 }, { instances: 1 }, { instances: 2 }, { ramp: [25, 50] }]);
  const hasGuard = world.chance(0.5);
  const otherFault = world.pick([
    { type: 'ec2-stop', args: {} },
    { type: 'http-error', args: { port: 8080 } },
  ]);
  return specOf({
    id,
    ...(hasGuard && world.chance(0.4) && { assertions: [] }),
    mode: world.chance(0.1) ? 'observe' : 'inject',
    targets: [selector(amount, { app: world.pick(['orders', 'orders', 'pay']) })],
    steps: [[{ ...pause(world.pick([3000, 6000])), ...(world.chance(0.3) && otherFault) }]],
    guards: hasGuard ? [healthGuard] : [],
    exclusiveWith: world.chance(0.2) ? ['a'] : [],
    schedule: scheduleOf({ concurrency: world.pick(['forbid', 'allow']) }),
    baselineMs: 2000,
    rollback: { timeoutMs: 5000, forceKill: true, recoverWithinMs: 4000, postVerify: [] },
  });
}

/** A queue delivers at least once: again when the handler fails, and sometimes when it does not. */
function deliver(world, work, tries = 3) {
  return invoke(world, work).catch(() => tries > 1 && world.later(2000, () => deliver(world, work, tries - 1)));
}

const TROUBLES = {
  'kill switch': async (world) => {
    await deliver(world, (s) => engageKillSwitch(s, { by: 'bob', reason: 'drill' }));
    if (world.chance(0.5)) await deliver(world, (s) => releaseKillSwitch(s, { by: 'bob', reason: 'over' }));
  },
  abort: (world) => {
    const runId = world.pick([...world.executions.values()])?.runId;
    return runId && deliver(world, (s) => abortRun(s, runId, { code: 'aborted', reason: 'enough', by: 'bob' }));
  },
  'stopped execution': (world) => Object.assign(world.pick([...world.executions.values()]) ?? {}, { state: 'ended' }),
  outage: (world) => {
    world.reliable = false;
    const service = world.pick(['table', 'leases', 'reverter', 'commands', 'metrics', 'outbox', 'fleet']);
    world.outages.set(service, world.services.clock.now() + world.pick([1500, 12_000, 100_000]));
  },
  'dead agent': (_, host) => host.killAgent(),
  'host cut off': (_, host) => Object.assign(host, { cutOff: true }),
  'host stopped': (_, host) => host.instance.state === 'running' && host.powerOff('stopped'),
  'host terminated': (_, host) => host.powerOff('terminated'),
  reboot: (world, host) => {
    if (host.instance.state !== 'running') return;
    host.powerOff('stopped');
    world.later(
      world.between(2000, 30_000),
      () => host.instance.state === 'stopped' && Object.assign(host.instance, { state: 'running' }),
    );
  },
  'undo fails': (world, host) => Object.assign(host, { undoFails: world.pick(['ordinary', 'always']) }),
  'guard trips': (_, host) => Object.assign(host, { guardHolds: () => host.faults.size === 0 }),
  'no effect': (_, host) => Object.assign(host, { effectProven: false }),
  'dead agent and watchdog': (_, host) => host.killAgentAndWatchdog(),
  'lost journal': (_, host) => Object.assign(host, { hasLostJournal: true }).killAgentAndWatchdog(),
  'no recovery': (_, host) => Object.assign(host, { recovers: false }),
  refusal: (_, host) => Object.assign(host, { refusal: { code: 'missing-tool', reason: 'nft is missing' } }),
  'bad metric': (world) => {
    const from = world.services.clock.now();
    const window = { from, to: from + world.between(2000, 9000), value: world.pick([0.5, undefined]) };
    world.badMetric ??= window;
    world.services.metrics.valueAt = (_, at) =>
      at >= world.badMetric.from && at < world.badMetric.to ? world.badMetric.value : 0.001;
  },
};

/** Schedules the seed's triggers and troubles. */
export function arrange(world) {
  const guardObservation = world.pick([{}, {}, {}, { paths: [null] }, { paths: ['around'] }, { probeCount: 1 }]);
  const counts = world.chance(0.15) ? world.pick([{ affected: 0, eligible: 0 }, { affected: 3 }]) : {};
  for (const host of world.hosts) Object.assign(host, { guardObservation, exposure: { ...host.exposure, ...counts } });
  const templates = ['a', 'b', 'c'].map((id) => someTemplate(world, id));
  for (let count = world.between(2, 3); count > 0; count--) {
    const request = requestFor(world.services, world.pick(templates), { queue: world.chance(0.3) });
    request.startBy = request.startAt + 30_000;
    const arrivals = [
      world.pick([0, 0, world.between(0, 12_000)]),
      ...(world.chance(0.3) ? [world.between(0, STORM_MS)] : []),
    ];
    for (const ms of arrivals) world.later(ms, () => deliver(world, (s) => startRun(s, request)));
  }
  for (let count = world.between(0, 4); count > 0; count--) {
    const name = world.pick(Object.keys(TROUBLES));
    world.later(world.pick([world.between(0, 2500), world.between(0, 8000), world.between(0, STORM_MS)]), () => {
      world.count(name);
      const faulted = world.hosts.filter(({ faults }) => faults.size > 0);
      return TROUBLES[name](world, world.pick(faulted.length > 0 ? faulted : world.hosts));
    });
  }
}
