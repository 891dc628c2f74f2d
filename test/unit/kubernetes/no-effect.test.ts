import { expect, test } from 'vitest';
import { capacityRecovery } from '../../../shared/faults/kubernetes/capacity.ts';
import { node, only, pods, refusal, world } from './given.ts';

test('a node with nothing to evict is not drained', async () => {
  const { s } = world({ pods: 1 });
  for (const one of await s.fleet.running({})) s.fleet.hosts.get(one.id).instance.tags.squall = 'inject';
  expect(await refusal(s, node('node-1'), only('node-drain'))).toMatchObject({ code: 'no-targets' });
  expect(await refusal(s, node('node-0'), only('node-drain'))).toBeFalsy();
});

test('a static pod is not evicted', async () => {
  const { s, cluster } = world();
  cluster.pods[0].workload = 'node/node-0';
  const { reason } = await refusal(s, pods(1, { pods: ['orders-0'] }), only('pod-kill'));
  expect(reason).toContain('static pod');
});

test('a Job that has finished is no lack of capacity', async () => {
  const { s } = world({ pods: 0 });
  const had = (workload) => [{ cluster: 'prod', namespace: 'shop', workload, labels: {}, ready: 1 }];
  s.kubernetes.workloads = async () => [];
  expect(await capacityRecovery(s, had('job/export'), 0)).toMatchObject({ gapMs: 0 });
  expect(await capacityRecovery(s, had('rollout/orders'), 0)).toHaveProperty('lacking');
});
