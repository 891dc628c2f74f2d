import { setTimeout as sleep } from 'node:timers/promises';
import { type Row, row } from '../row.ts';
import {
  CHAOS_TOOLKIT_FOLDERS,
  freezeExperiment,
  installChaosToolkit,
  runChaosToolkit,
} from '../support/chaos-toolkit.ts';
import { withRig } from '../support/rig.ts';
import { freezeAll, msUntilThawed, withSandbox } from '../support/sandbox.ts';
import { msUntil } from '../support/timing.ts';

const GOAL_MS = 10_000;

function ours(): Promise<number> {
  return withSandbox(2, 'preset: staging\n', async (sandbox, victims) => {
    await freezeAll(sandbox, victims);
    const [ms] = await Promise.all([msUntilThawed(victims), sandbox.killControlPlane()]);
    return ms;
  });
}

/** Whether its fault is still on when the goal's time has passed. */
function peerLeavesFault(): Promise<boolean> {
  return withRig(async ({ host }, victim) => {
    const killer = new AbortController();
    const run = runChaosToolkit(host, freezeExperiment(victim.pid, 5), { signal: killer.signal }).catch(() => {});
    await msUntil('the fault was on', victim.frozen);
    killer.abort();
    await Promise.all([run, sleep(GOAL_MS)]);
    return victim.frozen();
  }, CHAOS_TOOLKIT_FOLDERS);
}

/** Each tool's controlling process gets SIGKILL in mid-fault. */
export async function rows(): Promise<Row[]> {
  const [ms, left] = await Promise.all([ours(), installChaosToolkit() ? peerLeavesFault() : undefined]);
  const peer = left === undefined ? '' : `; Chaos Toolkit's fault was ${left ? 'still on' : 'gone'} by then`;
  const goal = `within ${GOAL_MS}${peer}`;
  return [row('Control plane dies until hosts are clean, ms', ms, { goal, met: ms <= GOAL_MS })];
}
