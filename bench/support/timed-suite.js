import { beforeAll, expect } from 'vitest';
import { PodRig } from '../../test/agent/support/pods.ts';
import { eventually, fault } from '../../test/agent/support/rig.ts';
import { runToEnd } from '../../test/faults/support/subject.ts';
import { GuestRig } from '../../test/support/guest.ts';
import { timed } from './fault-times.js';
import { msUntil } from './timing.ts';

function placeOf(rig) {
  if (rig instanceof GuestRig) return 'in an emulated guest';
  return rig instanceof PodRig ? "in the sandbox's cluster" : undefined;
}

/**
 * Times the first row of each fault. The effect and its end must also be seen without the agent's help.
 * A row may also have `step`, to make its own from the plan, and `healsItself`, when there is nothing to undo.
 */
export function faultSuite(rig, rows) {
  // QEMU translates Node when it first runs, which would count against the first fault.
  if (rig instanceof GuestRig) beforeAll(() => runToEnd(rig, 'noop', {}, 100));
  for (const row of rows) timed(row.type, async () => ({ place: placeOf(rig), ...(await measure(rig, row)) }));
}

async function measure(rig, row) {
  const [host, peer] = rig.hosts;
  let target = await row.arrange?.(host, peer);
  const sees = (effect) => eventually(async () => expect(await row.observe(host, peer, target)).toBe(effect));
  await sees(false);
  const plan = { faults: [fault(row.type, row.args)] };
  const step = row.step?.(plan) ?? rig.step(plan);
  const [reporter] = step.plan.hosts[host.id].scopes ?? [host];
  const from = performance.now();
  const [reportedMs] = await Promise.all([
    msUntil('the agent had injected', () => step.sent('injected', reporter)),
    step
      .launch()
      .then(() => step.report('ready', reporter))
      .then(() => sees(true)),
  ]);
  const injection = { [step.sent('injected', reporter).effects[0].proven ? 'effectMs' : 'unprovenMs']: reportedMs };
  if (row.healsItself) return { ...injection, recoveryMs: await sees(false).then(() => performance.now() - from) };

  // The wait for the next read of the lease is the same for every fault, so the clock starts at that read.
  step.stop();
  const seen = rig.bucket.log.length;
  await msUntil('the lease was read', () => rig.bucket.log.slice(seen).some((line) => line.startsWith('GET')));
  const undoMs = await msUntil('the step ended', () => step.sent('ended', reporter));
  const { left } = step.sent('ended', reporter);
  if (left.length > 0) throw new Error(`Left behind: ${left}`);
  target = (await row.restore?.(host, peer, target)) ?? target;
  await sees(false);
  return { ...injection, undoMs };
}
