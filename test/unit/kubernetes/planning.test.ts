import { expect, test } from 'vitest';
import { FORBIDDEN_NAMESPACES } from '../../../shared/kubernetes/namespaces.ts';
import { claim } from '../../../shared/run/claim.ts';
import { commandsFor } from '../../../shared/run/duties.ts';
import { selector, specOf } from '../../support/memory/specs.ts';
import { begin } from '../run/given.ts';
import { node, only, pods, preview, refusal, until, world } from './given.ts';

const all = (more) => ({ targets: [{ ...pods(1, more).targets[0], amount: { percent: 100 } }] });

test.each([
  [{ labels: { tier: 'web' } }, [0]],
  [{ expressions: [{ key: 'tier', operator: 'In', values: ['web', 'api'] }] }, [0, 1]],
  [{ expressions: [{ key: 'tier', operator: 'NotIn', values: ['web'] }] }, [1, 2, 3]],
  [{ expressions: [{ key: 'tier', operator: 'Exists', values: [] }] }, [0, 1]],
  [{ expressions: [{ key: 'tier', operator: 'DoesNotExist', values: [] }] }, [2, 3]],
  [{ workload: 'statefulset/orders' }, [3]],
  [{ pods: ['orders-2'] }, [2]],
  [{ nodes: ['node-1'] }, [1, 3]],
  [{ zone: 'us-east-1a' }, [0, 2]],
])('%j selects the pods %j', async (narrowing, numbers) => {
  const { s, cluster } = world();
  cluster.pods[0].labels.tier = 'web';
  cluster.pods[1].labels.tier = 'api';
  cluster.pods[3].workload = 'statefulset/orders';
  const { plan } = await preview(s, all(narrowing));
  expect(plan.targets.map(({ id }) => id).sort()).toEqual(numbers.map((number) => `prod:shop:orders-${number}`));
});

test.each([...FORBIDDEN_NAMESPACES, 'payments'])(
  '%s is never a target, even when labelled or wrongly listed',
  async (name) => {
    const { s, cluster } = world({ pods: 0 });
    s.policy.protectedNamespaces = ['payments'];
    cluster.namespaces.push({ name, labels: { squall: 'inject' } });
    cluster.addPod({ namespace: name });
    s.kubernetes.pods = async () => cluster.pods;
    cluster.nodes[0].labels.squall = 'inject';
    expect(await refusal(s, pods(1, { namespace: name }))).toMatchObject({ code: 'protected' });
    expect(await refusal(s, pods(1))).toMatchObject({ code: 'no-targets' });
    expect(await refusal(s, node('node-0'), only('node-drain'))).toMatchObject({ code: 'no-targets' });
  },
);

test.each([
  ['unknown-cluster', ({ s }) => s.policy.clusters.pop()],
  [
    'cluster-unreachable',
    ({ s }) => Object.assign(s.kubernetes, { workloads: () => Promise.reject(new Error('down')) }),
  ],
  ['not-opted-in', ({ cluster }) => Object.assign(cluster.namespaces[0].labels, { squall: 'observe' })],
  ['not-opted-in', ({ s }) => delete [...s.fleet.hosts.values()][0].instance.tags.squall],
  ['deploying', ({ cluster }) => Object.assign(cluster, { rollingOut: true })],
  ['target-missing', ({ cluster }) => Object.assign(cluster.pods[0], { running: false })],
  ['not-ready', ({ cluster }) => Object.assign(cluster.pods[0], { readySince: undefined })],
  ['no-container', ({ cluster }) => cluster.pods[0].containers.pop()],
  ['protected', ({ s }) => Object.assign(s.policy.protectedTags, { app: [] })],
  ['host-unreachable', ({ s }) => Object.assign([...s.fleet.hosts.values()][0], { cutOff: true })],
])('a named pod is refused as %s', async (code, arrange) => {
  const made = world();
  const named = pods(1, { pods: ['orders-0'], container: 'pricing' });
  expect(await refusal(made.s, named)).toBeNull();
  arrange(made);
  expect(await refusal(made.s, named)).toMatchObject({ code });
});

test.each(['Bottlerocket', 'EKS Auto Mode', 'Fargate'])(
  'on %s only faults through the API are planned',
  async (kind) => {
    const { s, cluster } = world({ nodes: 1 });
    Object.assign(cluster.nodes[0], { kind, instanceId: undefined, labels: { squall: 'inject' } });
    expect(await refusal(s, pods(1))).toMatchObject({
      code: 'unsupported-node',
      reason: expect.stringContaining(kind),
    });
    expect(await refusal(s, pods(1), only('pod-kill'))).toBeNull();
    expect(await refusal(s, node('node-0'), only('node-drain'))).toBeNull();
  },
);

test('a host-network pod takes no network fault, but other faults', async () => {
  const { s, cluster } = world();
  cluster.pods[2].hostNetwork = true;
  expect(await refusal(s, pods(1), only('network-loss'))).toMatchObject({ code: 'host-network' });
  expect(await refusal(s, pods(4))).toBeNull();
});

test("limits count the app's pods in their own namespace, and those that a drain would evict", async () => {
  const { s, cluster } = world({ preset: 'production', pods: 10, hosts: 20 });
  cluster.namespaces.push({ name: 'staging', labels: { squall: 'inject' } });
  for (let index = 0; index < 30; index++) cluster.addPod({ namespace: 'staging', node: 'node-1' });
  cluster.nodes[0].labels.squall = 'inject';
  expect(await refusal(s, pods(3))).toBeNull();
  expect((await refusal(s, pods(4))).reason).toContain('4 of 10 pods of orders in prod/shop; at most 3');
  expect((await refusal(s, node('node-0'), only('node-drain'))).reason).toContain('5 of 10 pods of orders');
  const large = world({ preset: 'production', pods: 400 });
  expect((await refusal(large.s, pods(101))).reason).toContain('targets-per-run');
});

test("a run on pods locks their app in that cluster, and their node, but not the app's hosts or the node's other pods", async () => {
  const { s, cluster } = world({ hosts: 1, nodes: 1 });
  const [, carrier] = s.fleet.hosts.values();
  carrier.instance.tags.squall = 'inject';
  cluster.addPod({ labels: { app: 'search' }, workload: 'deployment/search' });
  const onNode = { id: 'other', targets: [selector({ instances: 1 }, { app: undefined, ids: [carrier.instance.id] })] };
  const { plan } = await preview(s, onNode);
  const { ended } = await begin(s, pods(1));
  await until(s, () => cluster.agents.size > 0);
  expect((await refusal(s, pods(1), { id: 'other' })).reason).toContain('orders in prod is locked');
  expect(await refusal(s, { id: 'other' })).toBeNull();
  expect(await refusal(s, pods(1, { app: 'search' }), { id: 'other' })).toBeNull();
  expect(await refusal(s, onNode)).toMatchObject({ code: 'locked' });
  // A plan made before the pod was locked is caught when it takes its own locks.
  expect(await claim(s, { id: 'run-late', attempt: 1, spec: specOf(onNode) }, plan)).toMatchObject({ code: 'locked' });
  expect(await refusal(s, pods(1, { app: 'search' }), { id: 'third' })).toMatchObject({ code: 'locked' });
  await ended;
});

test('one template may not choose a node and its pod, or two containers of a pod', async () => {
  const { s } = world({ nodes: 1, pods: 1 });
  [...s.fleet.hosts.values()][0].instance.tags.squall = 'inject';
  for (const second of [node('node-0'), pods(1, { container: 'pricing' })]) {
    expect(await refusal(s, { targets: [...pods(1).targets, ...second.targets] })).toMatchObject({ code: 'overlap' });
  }
});

test('each pod is in one command, and no command is too large', async () => {
  const { s } = world({ nodes: 3, pods: 200, hosts: 1 });
  const { plan } = await preview(s, pods(200));
  const scopes = commandsFor([], plan.targets, true).map((hosts) =>
    Object.values(hosts).flatMap((duty) => duty.scopes),
  );
  expect(
    scopes
      .flat()
      .map(({ id }) => id)
      .sort(),
  ).toEqual(plan.targets.map(({ id }) => id).sort());
  expect(Math.max(...scopes.map((some) => JSON.stringify(some).length))).toBeLessThan(15_000);

  const [target] = (await preview(s, { targets: [selector({ instances: 1 }, { container: 'api' })] })).plan.targets;
  expect(commandsFor([], [target], true)[0][target.id].scopes).toMatchObject([
    { id: target.id, runtime: 'docker', containerId: 'api' },
  ]);
});
