import { startRun } from '../../../shared/run/start.ts';
import { driveRun } from '../../support/memory/drive.ts';
import { requestFor, specOf } from '../../support/memory/specs.ts';

export async function begin(s, changes = {}, request = {}) {
  const { id } = await startRun(s, requestFor(s, specOf(changes), request));
  return { id, ended: driveRun(s, id) };
}

export async function run(s, changes, request) {
  return (await begin(s, changes, request)).ended;
}

export const hostsOf = (s) => [...s.fleet.hosts.values()];
export const injections = (s) => hostsOf(s).flatMap((host) => host.history);
export const faultedHosts = (s) => hostsOf(s).filter((host) => host.faults.size > 0);
export const commandsOf = (s, kind) => [...s.fleet.commands.values()].filter((command) => command.kind === kind);

export async function untilFaulted(s, count = 1) {
  const giveUpAt = s.clock.now() + 600_000;
  while (faultedHosts(s).length < count) {
    if (s.clock.now() > giveUpAt) throw new Error('No fault arrived');
    await s.clock.sleep(50);
  }
  return faultedHosts(s);
}

/** The error rate is high whenever at least this many hosts are faulted. */
export function breaksAt(s, hosts) {
  s.metrics.valueAt = (_, at) =>
    injections(s).filter(({ from, to = Infinity }) => from <= at && at < to).length >= hosts ? 0.5 : 0.001;
}
