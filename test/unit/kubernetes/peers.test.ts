import { expect, test } from 'vitest';
import { resolveArgs } from '../../../shared/run/resolve-args.ts';
import { world } from './given.ts';

function resolve(peer, change = (_) => {}) {
  const { s, cluster } = world({ hosts: 2, pods: 0 });
  for (const [namespace, role] of [
    ['db', 'primary'],
    ['db', 'replica'],
    ['cache', 'replica'],
    ['shop', 'replica'],
  ])
    cluster.addPod({ namespace, labels: { app: namespace, role } });
  cluster.addPod({ namespace: 'db', running: false });
  change(s);
  const use = { type: 'network-partition', args: { peers: { cluster: 'prod', ...peer } }, durationMs: 1000 };
  return { s, use, resolved: resolveArgs(s, use) };
}

test.each([
  [{ namespace: 'db' }, [0, 1]],
  [{ namespace: ['db', 'cache'], labels: { role: 'replica' } }, [1, 2]],
  [{ namespace: ['db', 'cache'], app: 'cache' }, [2]],
  [{ namespace: 'db', expressions: { key: 'role', operator: 'notin', values: 'replica' } }, [0]],
  [{ namespace: 'db', pods: 'orders-1' }, [1]],
])('the peer %j is the running pods %j, and no host', async (peer, numbers) => {
  const { args } = await resolve(peer).resolved;
  expect(args.peers.sort()).toEqual(numbers.map((number) => `10.244.0.${number}`));
});

test.each([{ instance: '1' }, { percent: '50%' }])('%j gives every fault the same one of two', async (amount) => {
  const { s, use, resolved } = resolve({ namespace: 'db', ...amount });
  expect((await resolved).args.peers).toHaveLength(1);
  expect(await resolveArgs(s, use)).toEqual(await resolved);
});

test.each([
  ['no-peers', (s) => Object.assign(s.kubernetes, { pods: async () => [] })],
  ['unknown-cluster', (s) => s.policy.clusters.pop()],
  ['cluster-unreachable', (s) => Object.assign(s.kubernetes, { pods: () => Promise.reject(new Error('down')) })],
])('refuses with %s, and never falls back to all traffic', async (code, change) => {
  expect(await resolve({ namespace: 'db' }, change).resolved).toMatchObject({ verdict: 'refused', code });
});
