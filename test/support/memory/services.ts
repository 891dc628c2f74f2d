import { defaultPolicy } from '../../../shared/policy/defaults.ts';
import { seededRandom, VirtualClock } from './clock.ts';
import { MemoryFleet } from './fleet.ts';
import { MemoryLeases, MemoryTable, MemoryVault } from './stores.ts';

/**
 * Every port in memory, on a virtual clock, with `hosts` opted-in hosts of the app `orders` that obey the agent's
 * protocol. Executions are only recorded: `driveRun` in ./drive.ts takes a run to its end.
 */
export function memoryServices({ hosts = 4, seed = 1, policy = {}, clock = new VirtualClock(), ...overrides } = {}) {
  const random = seededRandom(seed);
  const leases = new MemoryLeases(clock);
  const fleet = new MemoryFleet(clock, leases);
  for (let index = 0; index < hosts; index++) fleet.add({ app: 'orders' });
  const executions = {
    started: new Map(),
    start: async (runId) => void (executions.started.has(runId) || executions.started.set(runId, 'running')),
    state: async (runId) => executions.started.get(runId) ?? 'missing',
  };
  const metrics = {
    valueAt: () => 0.001,
    read: async (wanted, from, to) =>
      wanted.map((metric) => {
        const points = [];
        const last = Math.min(to - 1, clock.now() - metric.periodMs);
        for (let at = Math.ceil(from / metric.periodMs) * metric.periodMs; at <= last; at += metric.periodMs) {
          const value = metrics.valueAt(metric, at);
          if (value !== undefined) points.push([at, value]);
        }
        return { points };
      }),
    alarms: async (names) => Object.fromEntries(names.map((name) => [name, { state: 'OK', since: 0, lagMs: 0 }])),
  };
  const outbox = {
    notices: [],
    events: [],
    notify: async (notice) => void outbox.notices.push(notice),
    publish: async (detailType, detail) => void outbox.events.push({ detailType, detail }),
  };
  const opsCenter = {
    items: new Map(),
    open: async (item) => opsCenter.items.set(item.key, { ...item, state: 'open' }) && item.key,
    resolve: async (id) => void Object.assign(opsCenter.items.get(id), { state: 'resolved' }),
  };
  const schedules = {
    stored: new Map(),
    put: async (schedule) => void schedules.stored.set(schedule.templateId, schedule),
    remove: async (templateId) => void schedules.stored.delete(templateId),
  };
  const gauges = { recorded: [], record: (name, value) => void gauges.recorded.push({ name, value }) };
  const log = {
    errors: [],
    info: () => {},
    error: (message, details) => void log.errors.push({ message, ...details }),
  };
  return {
    clock,
    random,
    log,
    policy: { ...defaultPolicy('staging'), ...policy },
    table: new MemoryTable(),
    leases,
    fleet,
    commands: fleet,
    launcher: fleet,
    reverter: fleet,
    disruptor: fleet,
    restorer: fleet,
    listenerReader: fleet,
    inspector: fleet,
    executions,
    metrics,
    outbox,
    opsCenter,
    gauges,
    schedules,
    vault: new MemoryVault(),
    calendars: { isOpen: async () => true },
    ...overrides,
  };
}
