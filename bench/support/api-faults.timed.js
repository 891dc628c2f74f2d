import { afterAll, beforeAll, describe } from 'vitest';
import { isConfirmed } from '../../shared/run/evidence.ts';
import { canTestFaults } from '../../test/agent/support/needs.ts';
import { clusterOf } from '../../test/eks/support.ts';
import { clusterTools } from '../../test/support/cluster.ts';
import { startSandbox } from '../../test/support/sandbox.ts';
import { timed } from './fault-times.js';
import { msUntil } from './timing.ts';

// The faults that have no agent, so the sandbox's control plane runs them.

const POLL = { everyMs: 50 };

/** `isOn` and `isOver` look at the target without Squall's help. */
async function measure(sandbox, type, target, { isOn, isOver, healsItself }) {
  const id = await sandbox.start({ id: type, target: [target], faults: [{ type, args: { duration: '5m' } }] });
  const run = () => sandbox.api('getRun', { id });
  const evidence = async () => {
    const { steps, verdict, reason } = await run();
    if (verdict && verdict !== 'aborted') throw new Error(`The run ended early: ${reason}`);
    return Object.values(steps[0]?.hosts ?? {}).find(({ api }) => api) ?? {};
  };
  const timeWhen = (what, holds) => msUntil(what, holds, POLL).then(Date.now);
  const [reportedAt, overAt] = await Promise.all([
    timeWhen('the effect was reported', async () => (await evidence()).effects?.[0].proven),
    timeWhen('the effect was seen', isOn).then(() => healsItself && timeWhen('the target was back', isOver)),
  ]);
  const [{ begunAt }] = (await run()).steps;
  const [undoMs] = await Promise.all([
    msUntil('the undo was confirmed', async () => isConfirmed(await evidence()), POLL),
    sandbox.api('abortRun', { id }),
  ]);
  await msUntil('the target was back', isOver, POLL);
  await sandbox.ended(id);
  return { effectMs: reportedAt - begunAt, ...(healsItself ? { recoveryMs: overAt - begunAt } : { undoMs }) };
}

/** One sandbox for the block. Gives a function that times a fault in it, with the observer that `watch` makes. */
function useSandbox(place, options) {
  let sandbox;
  beforeAll(async () => {
    sandbox = await startSandbox({ ...options, recordCalls: false });
  }, 300_000);
  afterAll(() => sandbox?.stop());
  return (type, target, watch) =>
    timed(type, async () => ({ place, ...(await measure(sandbox, type, target, await watch(sandbox))) }));
}

describe.runIf(canTestFaults())('on EC2', () => {
  const time = useSandbox("on the sandbox's EC2", { hosts: [{ count: 1, bare: true }], isolation: 'namespaces' });
  for (const type of ['ec2-stop', 'ec2-reboot']) {
    time(type, { app: 'orders', instance: 1 }, async ({ hosts: [host] }) => {
      const bootId = () => host.sh('cat /proc/sys/kernel/random/boot_id').catch(() => 'down');
      const before = await bootId();
      return {
        healsItself: type === 'ec2-reboot',
        isOn: async () => (await bootId()) !== before,
        isOver: async () => ![before, 'down'].includes(await bootId()),
      };
    });
  }
});

describe.runIf(canTestFaults() && (await clusterTools()))('on Kubernetes', () => {
  const time = useSandbox("in the sandbox's cluster", { hosts: 0, kubernetes: true });

  time('pod-kill', { cluster: 'sandbox', namespace: 'shop', app: 'orders', instance: 1 }, async (sandbox) => {
    const cluster = clusterOf(sandbox);
    const before = await cluster.orders();
    return {
      healsItself: true,
      isOn: async () => String(await cluster.ready('orders')) !== String(before),
      isOver: async () => (await cluster.ready('orders')).length === before.length,
    };
  });

  time('node-drain', { cluster: 'sandbox', kind: 'node', instance: 1 }, async (sandbox) => {
    const cluster = clusterOf(sandbox);
    await cluster.run('label nodes --all squall=inject');
    await cluster.orders();
    const isCordoned = async () => (await cluster.get('nodes')).items[0].spec.unschedulable;
    return {
      isOn: async () => (await isCordoned()) && (await cluster.ready('orders')).length === 0,
      isOver: async () => !(await isCordoned()),
    };
  });
});
