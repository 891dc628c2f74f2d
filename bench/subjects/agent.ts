import { readdirSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { sum } from 'simple-statistics';
import { TICK_MS } from '../../shared/faults/host.ts';
import { RENEW_EVERY_MS } from '../../shared/run/lease.ts';
import type { Guard } from '../../shared/template/template.ts';
import { systemTools } from '../../test/support/system-tools.ts';
import { type Row, row } from '../row.ts';
import { AGENT, endStep, type Rig, withRig } from '../support/rig.ts';
import { guardOf } from '../support/templates.ts';
import { medianOf, msUntil } from '../support/timing.ts';
import { FREEZE, findProcesses, readProc, type Victim } from '../support/victim.ts';

const WARM_UP_MS = 5000;
const WATCH_MS = 30_000;
/** More than a process spends on starting. */
const LOAD_MS = 20;

function cpuMs(folder: string): number {
  const nanoseconds = (thread: string): number => Number(readProc(`${folder}/task/${thread}/schedstat`).split(' ')[0]);
  return sum(readdirSync(`${folder}/task`).map(nanoseconds)) / 1e6;
}

function mbOf(folder: string, line: 'VmRSS' | 'RssAnon'): number {
  return (Number(new RegExp(`${line}:\\s+(\\d+)`).exec(readProc(`${folder}/status`))?.[1] ?? 0) * 1024) / 1e6;
}

/** With the children that have ended, of which the watchdog has two for each renewal. */
function totalCpuMs(folder: string): number {
  const [user, system] = readProc(`${folder}/stat`).split(') ')[1]?.split(' ').slice(13, 15) ?? [];
  return cpuMs(folder) + (Number(user) + Number(system)) * TICK_MS;
}

async function untilCpuLoad(rig: Rig, victim: Victim): Promise<number> {
  const step = rig.step({ faults: [{ type: 'cpu-stress', args: { cores: 1, load: 100 }, durationMs: 30_000 }] });
  const loaded = (): boolean => findProcesses(victim.proc, /^stress-ng-cpu/).some((one) => cpuMs(one) >= LOAD_MS);
  const [ms] = await Promise.all([msUntil('CPU load was seen', loaded, { everyMs: 5 }), step.launch()]);
  await endStep(step, victim);
  return ms;
}

async function footprint(rig: Rig, victim: Victim, name: string, guards: Guard[]): Promise<Row[]> {
  const step = rig.step({ faults: [{ ...FREEZE, durationMs: 300_000 }], guards });
  step.renewEvery(RENEW_EVERY_MS);
  await step.launch();
  await msUntil('the fault was on', victim.frozen);
  await sleep(WARM_UP_MS);
  const processes = findProcesses(victim.proc, AGENT);
  const before = sum(processes.map(totalCpuMs));
  await sleep(WATCH_MS);
  const percent = (100 * (sum(processes.map(totalCpuMs)) - before)) / WATCH_MS;
  // The shells' other pages are files that any host has in memory already.
  const shells = findProcesses(victim.proc, /watchdog\.sh|sh -c read -r line/).map((one) => mbOf(one, 'RssAnon'));
  const mb = sum([...findProcesses(victim.proc, /\.cjs inject/).map((one) => mbOf(one, 'VmRSS')), ...shells]);
  if (!victim.frozen()) throw new Error('The fault ended while the agent was being measured');
  await endStep(step, victim);
  return [
    row(`Agent and watchdog ${name}, resident MB`, mb, { goal: 'under 60', met: mb < 60 }),
    row(`Agent and watchdog ${name}, % of a core`, percent, { goal: 'under 1', met: percent < 1 }),
  ];
}

export function rows(): Promise<Row[]> {
  if (!systemTools({ 'stress-ng': 'stress-ng' })) return Promise.resolve([]);
  return withRig(async (rig, victim) => {
    const ms = await medianOf(7, () => untilCpuLoad(rig, victim));
    return [
      row('Command reaches a host until CPU load is seen, ms', ms, { goal: 'within 400', met: ms <= 400 }),
      ...(await footprint(rig, victim, 'holding a fault', [])),
      ...(await footprint(rig, victim, 'holding a fault with a guard', [guardOf({ http: `${rig.url}/health` })])),
    ];
  });
}
