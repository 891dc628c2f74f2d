import { describe, expect, it } from 'vitest';
import { canTestFaults } from './support/needs.ts';
import { idler, stateOf } from './support/observe.ts';
import { fault, useRig } from './support/rig.ts';
import { standInPod } from './support/stand-in-pod.ts';

const MIB = 2 ** 20;

describe.runIf(canTestFaults())('a node and its containers', () => {
  const rig = useRig();

  const startPod = (name: string, network?: string) => standInPod(rig.host, name, { network });

  async function launch(scopes, use, state?: 'preparing') {
    const step = rig.stepIn(scopes, { faults: [use] }, state);
    await step.launch();
    return step;
  }

  it("a fault on the node reaches no pod, by its processes or by its container's id", async () => {
    const [pod, own] = [await startPod('pod'), await idler(rig.host, 'worker')];
    const pause = fault('process-pause', { process: 'worker' });
    const byId = await launch([{ ...pod.scope, podUid: undefined }], pause);
    expect(await byId.report('refused', pod.scope)).toMatchObject({ code: 'not-opted-in' });
    await rig.inject({ faults: [pause] });
    expect([await stateOf(rig.host, own), await stateOf(rig.host, pod.pid)]).toEqual(['T', 'S']);
  });

  it.each([
    ['50%', 50],
    ['100%', 20],
  ])('pods that fill one disk to %s at once leave %i% of it free between them', async (percent, free) => {
    await rig.host.sh('mkdir -p /tmp/disk && mount -t tmpfs -o size=100m disk /tmp/disk');
    const scopes = [(await startPod('one')).scope, (await startPod('two')).scope];
    const step = await launch(scopes, fault('disk-fill', { path: '/tmp/disk', percent }), 'preparing');
    for (const scope of scopes) await step.report('ready', scope);
    step.goLive();
    for (const scope of scopes) expect((await step.report('injected', scope)).effects[0].proven).toBe(true);
    expect(Number(await rig.host.sh('df -B1 --output=avail /tmp/disk | tail -n 1')) / MIB).toBeCloseTo(free, 0);
  });

  it("a container with no memory limit cannot take a share of its node's memory", async () => {
    const { scope } = await startPod('pod');
    const step = await launch([scope], fault('memory-stress', { percent: '1%' }), 'preparing');
    expect((await step.report('refused', scope)).reason).toContain('no memory limit');
  });

  it("a peer's name means what it means in the container", async () => {
    const { scope } = await startPod('pod');
    const step = await launch([scope], fault('network-partition', { peers: 'stock.shop', interface: 'lo' }, 100));
    expect(await step.report('ended', scope)).toMatchObject({
      left: [],
      effects: [{ asked: expect.stringContaining('192.0.2.9') }],
    });
  });

  it('a DNS fault on one container of two spares the other, and changes no file', async () => {
    const app = await startPod('app');
    const side = await startPod('side', `nsenter -t ${app.pid} -n`);
    const inside = ({ pid, cgroup }, script) =>
      rig.host.sh(`for procs in /sys/fs/cgroup/unified/${cgroup} /sys/fs/cgroup/${cgroup}; do
        [ ! -d $procs ] || echo $$ >$procs/cgroup.procs; done; nsenter -t ${pid} -m -n ${script}; true`);
    const answers = () => Promise.all([app, side].map((one) => inside(one, 'getent hosts db.example')));
    const args = { domains: 'db.example', address: '192.0.2.7', 'target-process': 'worker' };
    const step = await launch([app.scope], fault('dns-failure', args));
    await step.report('injected', app.scope);
    expect(await answers()).toEqual([expect.stringContaining('192.0.2.7'), '']);
    expect(await inside(app, 'cat /etc/resolv.conf')).toBe('nameserver 127.0.0.1');
    expect((await step.revert()).state).toBe('clean');
    expect(await answers()).toEqual(['', '']);
  });

  it('a network fault on some processes ends when they do', async () => {
    const pid = await idler(rig.host, 'worker');
    const step = await rig.inject({ faults: [fault('network-partition', { 'target-process': 'worker' })] });
    await rig.host.sh(`kill ${pid}`);
    const detail = expect.stringContaining('the processes with "worker" ended');
    expect(await step.report('ended')).toMatchObject({ cause: 'vanished', detail, left: [] });
  });

  it('a process that someone stops between setup and injection stays stopped', async () => {
    const [theirs, ours] = [await idler(rig.host, 'worker'), await idler(rig.host, 'worker')];
    const step = rig.step({ faults: [fault('process-pause', { process: 'worker' }, 100)] }, 'preparing');
    await step.launch();
    await step.report('ready');
    await rig.host.sh(`kill -STOP ${theirs}`);
    step.goLive();
    await step.report('ended');
    expect([await stateOf(rig.host, theirs), await stateOf(rig.host, ours)]).toEqual(['T', 'S']);
  });
});
