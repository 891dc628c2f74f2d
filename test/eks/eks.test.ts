import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { readAssembly } from '../../sandbox/assembly.ts';
import { resolveStack } from '../../sandbox/aws/stack.ts';
import { eksAccess } from '../../shared/aws/eks.ts';
import { kubernetesApi } from '../../shared/aws/kubernetes.ts';
import { clusterTools } from '../support/cluster.ts';
import type { TestHost } from '../support/hosts.ts';
import { startSandbox, type TestSandbox } from '../support/sandbox.ts';
import { systemTools } from '../support/system-tools.ts';
import { clusterOf, experiment, idlers, PATIENT } from './support.ts';

const ONE = { app: 'orders', instance: 1 };
const NODE = { kind: 'node', instance: 1 };
const idOf = (pod) => `sandbox:shop:${pod}`;

const available = (await clusterTools()) && systemTools({ nft: 'nftables', 'stress-ng': 'stress-ng' });

describe.runIf(available)('experiments on a real cluster', () => {
  let sandbox: TestSandbox;
  let cluster: ReturnType<typeof clusterOf>;
  let node: TestHost;

  beforeAll(async () => {
    sandbox = await startSandbox({ hosts: 0, kubernetes: true });
    cluster = clusterOf(sandbox);
    [node] = sandbox.hosts;
    await cluster.apply(
      idlers('exporter', 'shop', { hostNetwork: true }),
      idlers('bystander', 'default'),
      idlers('dns', 'kube-system'),
    );
    await cluster.run('label namespace kube-system squall=inject');
    await cluster.run('label nodes --all squall=inject');
    await cluster.run('wait deployments --all -A --for condition=Available --timeout 120s');
  }, 300_000);
  afterAll(() => sandbox?.stop());

  const asRole = (word, change = (access) => access) => {
    const { template, stackName } = readAssembly(sandbox.dir);
    const roles = resolveStack(template, stackName, '').all('AWS::IAM::Role');
    const role = roles.find(({ logicalId }) => logicalId.includes(`Functions${word}Role`))?.name ?? word;
    const access = eksAccess(sandbox.aws({ role, session: 'test' }));
    return kubernetesApi((name) => access(name).then(change));
  };

  it('lets in only signed tokens of roles with an access entry, each with the rights of its groups', async () => {
    const [pod] = await asRole('Orchestrate').pods('sandbox', 'shop');
    const [outside] = await asRole('Orchestrate').pods('sandbox', 'default');
    const forbidden = { declined: expect.stringContaining('forbidden') };
    expect(await asRole('Orchestrate').removePod('sandbox', pod, { method: 'evict' })).toEqual(forbidden);
    expect(await asRole('Hold').removePod('sandbox', outside, { method: 'evict' })).toEqual(forbidden);
    for (const method of ['evict', 'delete']) {
      expect(await asRole('Hold').removePod('sandbox', { ...pod, uid: outside.uid }, { method })).toBe('missing');
    }
    const altered = (access) => {
      const url = Buffer.from(access.token.split('.')[1], 'base64url').toString().replace('Expires=60', 'Expires=61');
      return { ...access, token: `k8s-aws-v1.${Buffer.from(url).toString('base64url')}` };
    };
    const strangers = [asRole('stranger'), asRole('Hold', altered)];
    await Promise.all(strangers.map((api) => expect(api.nodes('sandbox')).rejects.toThrow('access entries')));
  });

  it('refuses a namespace that has not opted in, and a network fault on a host-network pod', async () => {
    const loss = (target) => cluster.refusal(experiment(target, 'network-loss', { percent: 50, duration: '5s' }));
    expect(await loss({ namespace: 'default', instance: 1 })).toMatchObject({ code: 'not-opted-in' });
    expect(await loss({ app: 'exporter', instance: 1 })).toMatchObject({
      code: 'host-network',
      reason: expect.stringContaining('exporter-'),
    });
  });

  it('cuts one pod off, spares its neighbour and the node, and clears it although its container restarted', async () => {
    const [pod, neighbour] = await cluster.orders();
    const rules = () => node.sh('nft list tables');
    const before = await rules();
    const id = await sandbox.start(experiment({ pods: [pod] }, 'network-loss', { percent: 100, duration: '15s' }));
    await cluster.untilInjected(id);
    const [cut, spared, drain] = await Promise.all([
      cluster.reachesStock(pod),
      cluster.reachesStock(neighbour),
      cluster.refusal(experiment(NODE, 'node-drain', { duration: '5s' })),
    ]);
    expect([cut, spared, drain.code]).toEqual([false, true, 'locked']);
    expect(await rules()).toBe(before);
    await node.sh('bash -c "exec 3<>/dev/tcp/10.99.0.21/80"');

    const container = async () => (await cluster.get(`pod/${pod} -n shop`)).status.containerStatuses[0];
    const task = `/run/containerd/io.containerd.runtime.v2.task/k8s.io/${(await container()).containerID.split('//')[1]}`;
    await node.sh(`kill -9 $(cat ${task}/init.pid)`);
    const run = await sandbox.ended(id);
    expect(run, run.reason).toMatchObject({ verdict: 'passed', cleanup: 'confirmed', apps: ['orders'] });
    expect((await container()).restartCount).toBe(1);
    expect(await cluster.reachesStock(pod)).toBe(true);
  });

  it('serves two pods with one command, and calls the one that is replaced gone while the other keeps its fault', async () => {
    const [replaced, kept] = await cluster.orders();
    const args = { cores: 1, load: 20, duration: '12s' };
    const id = await sandbox.start(experiment({ pods: [replaced, kept], container: 'pricing' }, 'cpu-stress', args));
    await cluster.untilInjected(id);
    await cluster.run(`delete pod ${replaced} -n shop --wait=false`);
    const run = await sandbox.ended(id);
    expect(run, run.reason).toMatchObject({ verdict: 'passed', cleanup: 'confirmed' });
    const [{ hosts, commandIds }] = run.steps;
    expect(commandIds).toHaveLength(1);
    expect(hosts[idOf(replaced)]).toMatchObject({ cleanup: { state: 'gone' }, ended: { cause: 'vanished' } });
    expect(hosts[idOf(kept)]).toMatchObject({ cleanup: { state: 'clean' }, ended: { cause: 'duration' } });
    expect(hosts[idOf(replaced)].ended.exposureMs).toBeLessThan(hosts[idOf(kept)].ended.exposureMs);
  });

  it('leaves a pod alone that its disruption budget protects', async () => {
    const before = await cluster.orders();
    await cluster.run('create poddisruptionbudget all -n shop --selector app=orders --min-available 4');
    const run = await sandbox.ended(await sandbox.start(experiment(ONE, 'pod-kill', { duration: '2s' })));
    await cluster.run('delete poddisruptionbudget all -n shop');
    expect(run, run.reason).toMatchObject({ verdict: 'refused', code: 'eviction-declined', cleanup: 'confirmed' });
    expect(run.reason).toContain('disruption budget');
    expect(await cluster.ready('orders')).toEqual(before);
  });

  it("evicts one pod under the shop's own metrics and a guard, and says how long capacity was lacking", async () => {
    const before = await cluster.orders();
    const template = experiment(ONE, 'pod-kill', { duration: '3s' });
    template.observability.assertion.push({ metric: 'orders-error-rate', operator: '<', threshold: 0.5, for: '3s' });
    template.observability.guards = [{ tcp: 'orders.shop.internal:80', timeout: '5s' }];
    const run = await sandbox.ended(await sandbox.start(template));
    expect(run, run.reason).toMatchObject({ verdict: 'passed', cleanup: 'confirmed' });
    const [target] = run.targets;
    const after = await cluster.ready('orders');
    expect([after.length, before.filter((pod) => !after.includes(pod))]).toEqual([4, [target.pod.name]]);
    const evidence = run.steps[0].hosts[target.id];
    expect(evidence.capacityGapMs).toBeGreaterThan(0);
    expect(evidence.effects[0].measured).toMatch(/^evicted; deployment\/orders lacked capacity for \d+s$/);
    expect(run.samples['orders-error-rate'].length).toBeGreaterThan(2);
  });

  it('drains only opted-in pods, fails on their readiness, and uncordons the node', async () => {
    const before = await cluster.orders();
    const others = () => Promise.all([cluster.ready('bystander', 'default'), cluster.ready('dns', 'kube-system')]);
    const untouched = await others();
    const run = await sandbox.ended(await sandbox.start(experiment(NODE, 'node-drain', { duration: '60s' })));
    expect(run, run.reason).toMatchObject({ verdict: 'failed', code: 'breach', cleanup: 'confirmed' });
    expect(run.steps[0].hosts[node.id].recovery.recovered).toBe(true);
    const [{ spec, metadata }] = (await cluster.get('nodes')).items;
    expect([spec.unschedulable, metadata.annotations['squall/cordon']]).toEqual([undefined, undefined]);
    expect((await cluster.ready('orders')).filter((pod) => before.includes(pod))).toEqual([]);
    expect([untouched.flat().length, await others()]).toEqual([2, untouched]);
  });

  it("tells its own cordon from someone else's", async () => {
    const api = asRole('Settle');
    const read = async () => (await api.nodes('sandbox'))[0];
    const { name } = await read();
    const cordon = async () => api.changeNode('sandbox', await read(), { cordoned: true, mark: 'ours' });
    await expect.poll(cordon, PATIENT).toBe(true);
    const ours = await read();
    expect(ours).toMatchObject({ cordonedBy: 'squall', mark: 'ours', instanceId: node.id });
    await cluster.run(`uncordon ${name}`);
    await cluster.run(`cordon ${name}`);
    expect(await read()).toMatchObject({ cordonedBy: 'another', mark: 'ours' });
    expect(await api.changeNode('sandbox', ours, { cordoned: false, mark: null })).toBe(false);
    await cluster.run(`uncordon ${name}`);
  });

  it('starts no run during a rollout', async () => {
    await cluster.run('set image deployment/orders -n shop pricing=localhost/missing:2');
    const refusal = await cluster.refusal(experiment(ONE, 'pod-kill', {}));
    expect(refusal).toMatchObject({ code: 'deploying', reason: expect.stringContaining('deployment/orders') });
  });
});
