import { describe, expect, it } from 'vitest';
import { IMAGES } from '../../sandbox/cluster/images.ts';
import { clusterTools } from '../support/cluster.ts';
import { canTestFaults } from './support/needs.ts';
import { killBoth, pidOf, reaches, simulateReboot, stateOf, webServer } from './support/observe.ts';
import { POD_FAULTS } from './support/pod-faults.ts';
import { usePods, webPod } from './support/pods.ts';
import { eventually, fault } from './support/rig.ts';

const LOSS = fault('network-loss', { percent: '100%' });
const FILL = fault('disk-fill', { path: '/data', size: '8MiB' });
const TOOLS = { strace: 'strace', '/usr/bin/rmiregistry': 'default-jre-headless' };

const idle = { name: 'app', image: IMAGES.busybox };
const borrowed = ['/usr', '/lib', '/lib64', '/etc'].map((path) => ({ name: path.slice(1), path }));
const javaPod = webPod('java', {
  volumes: borrowed.map(({ name, path }) => ({ name, hostPath: { path } })),
  containers: [
    {
      ...idle,
      args: ['/usr/bin/rmiregistry', '-J-Xmx16m', '-J-Xshare:auto'],
      volumeMounts: borrowed.map(({ name, path }) => ({ name, mountPath: path, readOnly: true })),
    },
  ],
});

describe.runIf(canTestFaults(TOOLS) && (await clusterTools()))('faults in pods', () => {
  const names = ['target', 'neighbour', 'restarted', 'killed', 'deleted'];
  const rig = usePods([
    ...names.map((name) => webPod(name)),
    webPod('on-host', { hostNetwork: true, containers: [idle] }),
    javaPod,
  ]);
  const nodeRules = () => rig.host.sh('nft list tables; tc qdisc show; ip rule');

  it.each(POD_FAULTS)('$type acts on one pod, is proven and is undone', async ({ type, args, observe }) => {
    const [target, neighbour, before] = [rig.scope('target'), rig.scope('neighbour'), await nodeRules()];
    expect(await observe(rig, target)).toBe(false);
    const step = await rig.launchIn([target], [fault(type, args)]);
    await eventually(async () => expect(await observe(rig, target)).toBe(true));
    expect(await observe(rig, neighbour)).toBe(false);
    expect(await nodeRules()).toBe(before);
    await step.report('injected', target);
    await eventually(async () => expect(await observe(rig, target)).toBe(true));
    step.stop('completed', true);
    const ended = await step.report('ended', target);
    expect(ended).toMatchObject({ cause: 'stopped', left: [], targetGone: false, effects: [{ proven: true }] });
    expect(JSON.stringify(ended)).not.toContain('/run/squall');
    expect(await observe(rig, target)).toBe(false);
    expect(await step.report('recovered', target)).toMatchObject({ recovered: true });
    expect(await step.revert()).toMatchObject({ state: 'clean', word: 'agent' });
    expect(await rig.rulesOf(target)).toBe('');
    expect(step.sent('ready')).toBeUndefined();
  });

  it('attaches to a JVM in a pod', async () => {
    const scope = rig.scope('java');
    const step = await rig.launchIn([scope], [fault('jvm-gc', { process: 'rmiregistry' }, 2000)]);
    expect(await step.report('ended', scope)).toMatchObject({
      cause: 'duration',
      left: [],
      effects: [{ proven: true }],
    });
    expect(await rig.inside(scope, 'ls /tmp')).not.toContain('squall-');
  });

  it('one command serves several pods, one refusal stays its own, and all come back when the agent dies', async () => {
    const scopes = [rig.scope('target'), rig.scope('neighbour')];
    const step = rig.stepIn([...scopes, rig.scope('on-host')], { faults: [fault('pod-failure')] });
    await step.launch();
    const reason = expect.stringContaining("uses its host's network");
    expect(await step.report('refused', rig.scope('on-host'))).toMatchObject({ code: 'unsupported', reason });
    for (const scope of scopes) await step.report('injected', scope);
    const side = Number(await rig.initOf(rig.scope('target', 'side')));
    expect(await stateOf(rig.host, side)).toBe('T');
    await rig.host.sh(`kill -KILL ${await pidOf(rig.host, 'agent')}`);
    for (const scope of scopes) await eventually(async () => expect(await rig.statusOf(scope)).toBe('200'));
    expect(await step.revert()).toMatchObject({ state: 'clean', word: 'watchdog' });
    expect(await stateOf(rig.host, side)).toBe('S');
  });

  it('two runs share a node, but not a pod, and a fault on the node excludes them', async () => {
    const [target, neighbour] = [rig.scope('target'), rig.scope('neighbour')];
    const first = await rig.launchIn([target], [LOSS]);
    await rig.launchIn([neighbour], [LOSS]);
    const [side, onNode] = [rig.scope('target', 'side'), rig.step({ faults: [fault('noop')] })];
    const [samePod] = await Promise.all([rig.launchIn([side], [fault('noop')], 'refused'), onNode.launch()]);
    expect([samePod.sent('refused', side).code, (await onNode.report('refused')).code]).toEqual([
      'host-busy',
      'host-busy',
    ]);
    expect(await rig.statusOf(target)).toBe('000');
    expect((await first.revert()).state).toBe('clean');
    expect([await rig.statusOf(target), await rig.statusOf(neighbour)]).toEqual(['200', '000']);
  });

  it.each([
    ['unsupported', () => rig.scope('on-host'), LOSS],
    ['unsupported', () => rig.scope('target'), fault('service-stop', { unit: 'orders' })],
    ['no-match', () => ({ ...rig.scope('target'), podUid: 'another' }), LOSS],
  ])('refuses with %s (%#)', async (code, scope, use) => {
    const step = await rig.launchIn([scope()], [use], 'refused');
    expect(step.sent('refused', scope())).toMatchObject({ code });
    expect((await step.revert()).state).toBe('untouched');
  });

  it("a port means the container's process, not the node's", async () => {
    const [target, onNode] = [rig.scope('target'), await webServer(rig.host)];
    await rig.launchIn([target], [fault('process-pause', { port: 8080 })], 'injected');
    expect([await rig.statusOf(target), await reaches(rig.host, rig.host)]).toEqual(['000', true]);
    await rig.host.sh(`kill ${onNode}`);
  });

  it("a path means that container's file, whatever links it has or gets", async () => {
    const [app, side] = [rig.scope('target'), rig.scope('target', 'side')];
    await rig.host.sh('mkdir -p /tmp/of-the-node');
    await rig.inside(app, 'mkdir /data/real; ln -s /../../data/real /link; ln -s /tmp/of-the-node /data/out');
    const outward = await rig.launchIn([app], [fault('disk-fill', { ...FILL.args, path: '/data/out' })], 'refused');
    expect(outward.sent('refused', app).code).toBe('no-match');

    const step = rig.stepIn([app], { faults: [fault('disk-fill', { ...FILL.args, path: '/link' })] }, 'preparing');
    await step.launch();
    await step.report('ready', app);
    await rig.inside(app, 'mv /data/real /data/moved; mv /data/out /data/real');
    step.goLive();
    await step.report('injected', app);
    const files = async () => [
      await rig.inside(app, 'ls -A /data/moved'),
      await rig.inside(side, 'ls -A /data'),
      await rig.host.sh('ls -A /tmp/of-the-node'),
    ];
    expect(await files()).toEqual([expect.stringContaining('.squall-fill'), '', '']);
    expect((await step.revert()).state).toBe('clean');
    expect(await files()).toEqual(['', '', '']);
  });

  it.each(['/data', '/tmp'])('a file in %s is removed after the node has lost its mounts in a reboot', async (path) => {
    const scope = rig.scope('target');
    const step = await rig.launchIn([scope], [fault('disk-fill', { ...FILL.args, path })], 'injected');
    await killBoth(rig.host);
    await simulateReboot(rig.host, step.plan.runId);
    await rig.host.sh(`for pin in /run/squall/held/*/*; do umount $pin && rm -d $pin; done; rmdir /run/squall/held/*`);
    expect(await rig.inside(scope, `ls -A ${path}`)).toContain('.squall-fill');
    expect(await step.revert()).toMatchObject({ state: 'clean', word: 'reboot' });
    expect(await rig.inside(scope, `ls -A ${path}`)).not.toContain('.squall-fill');
  });

  it('a network fault outlasts a restart of the container, and is still cleared', async () => {
    const scope = rig.scope('restarted');
    const step = await rig.launchIn([scope], [LOSS], 'injected');
    const first = await rig.initOf(scope);
    await rig.host.sh(`kill -KILL ${first}`);
    await eventually(async () => expect(await rig.initOf(scope)).not.toBe(first));
    expect(await rig.rulesOf(scope)).toContain('squall');
    step.stop();
    expect(await step.report('ended', scope)).toMatchObject({ cause: 'stopped', targetGone: true, left: [] });
    expect(await rig.rulesOf(scope)).toBe('');
    await eventually(async () => expect(await rig.statusOf(scope)).toBe('200'));
  });

  it('other faults end with the container, record their real time, and leave its volume clean', async () => {
    const scope = rig.scope('restarted', 'side');
    const step = await rig.launchIn([scope], [fault('cpu-stress', { load: '5%' }), FILL], 'injected');
    await rig.host.sh(`kill -KILL ${await rig.initOf(scope)}`);
    const ended = await step.report('ended', scope);
    expect(ended).toMatchObject({ cause: 'vanished', targetGone: true, left: [] });
    expect(Math.abs(ended.at - ended.injectedAt - ended.exposureMs)).toBeLessThan(5000);
    expect(await rig.host.sh(`find /var/lib/kubelet/pods -name '.squall-*'; pgrep stress-ng; true`)).toBe('');
    expect((await step.revert()).state).toBe('clean');
  });

  it('container-kill has recovered once the container runs again', async () => {
    const scope = rig.scope('killed');
    const [first, side] = [await rig.initOf(scope), await rig.initOf(rig.scope('killed', 'side'))];
    const step = await rig.launchIn([scope], [fault('container-kill', {}, 500)]);
    expect(await step.report('ended', scope)).toMatchObject({
      cause: 'duration',
      targetGone: true,
      effects: [{ proven: true }],
    });
    expect(await step.report('recovered', scope)).toMatchObject({ recovered: true });
    expect(await rig.initOf(scope)).not.toBe(first);
    expect(await rig.initOf(rig.scope('killed', 'side'))).toBe(side);
  });

  it('a deleted pod is a target that has gone, not a failed clean-up', async () => {
    const scope = rig.scope('deleted');
    const step = await rig.launchIn([scope], [fault('pod-failure')], 'injected');
    await rig.kubectl(['delete', 'pod', 'deleted', '--wait=false']);
    expect(await step.report('ended', scope)).toMatchObject({ cause: 'vanished', targetGone: true, left: [] });
    expect(await step.report('recovered', scope)).toMatchObject({ recovered: true });
    expect((await step.revert()).state).toBe('clean');
  });
});
