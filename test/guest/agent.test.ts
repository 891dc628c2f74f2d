import { beforeAll, describe, expect, it } from 'vitest';
import { toolsEnv, toolsFolder } from '../../sandbox/cluster/install.ts';
import { idler, killBoth, simulateReboot, stateOf } from '../agent/support/observe.ts';
import { eventually, fault } from '../agent/support/rig.ts';
import { clusterTools } from '../support/cluster.ts';
import { canBootGuest, useGuest } from '../support/guest.ts';

const TOOLS = { '/lib/systemd/systemd': 'systemd', nft: 'nftables', ps: 'procps', 'stress-ng': 'stress-ng' };
const CTR = `PATH=${toolsEnv(toolsFolder()).PATH}; ctr`;

describe.runIf(canBootGuest(TOOLS) && (await clusterTools()))('the agent under systemd and cgroup v2', () => {
  const rig = useGuest({ systemd: true });
  const traces = `systemctl list-units --all --plain --no-legend --state=loaded 'squall-undo*'; find /etc/systemd/system/ -name 'squall*'`;
  const leavesNoUnit = () => eventually(async () => expect(await rig.host.sh(traces)).toBe(''));

  // The guest's systemd reads units only from /run.
  beforeAll(() => rig.host.sh('mount --bind /run/systemd/system /etc/systemd/system'));

  it('systemd undoes when the agent and the watchdog die together, and then forgets its unit', async () => {
    const victim = await idler(rig.host, 'victim');
    const step = await rig.inject({ faults: [fault('process-pause', { process: 'victim' })] });
    await eventually(() => rig.host.sh(`systemctl kill --signal=KILL squall-undo-${step.plan.runId}.0`));
    await killBoth(rig.host);
    await eventually(async () => expect(await stateOf(rig.host, victim)).toBe('S'));
    await leavesNoUnit();
    expect(await step.revert()).toMatchObject({ state: 'clean', word: 'backstop' });
  });

  it('a change on disk is undone by the next boot, whose unit then removes itself', async () => {
    const step = await rig.inject({ faults: [fault('noop')] });
    await eventually(() => rig.host.sh(`systemctl stop squall-undo-${step.plan.runId}.0`));
    await killBoth(rig.host);
    await simulateReboot(rig.host, step.plan.runId);
    await rig.host.sh(`set -e; test -e ${step.folder()}/noop
      systemctl daemon-reload; systemctl restart multi-user.target`);
    await eventually(() => rig.host.sh(`test ! -e ${step.folder()}/noop`));
    await leavesNoUnit();
    expect(await step.revert()).toMatchObject({ state: 'clean', word: 'reboot' });
  });

  it("faults a plain containerd container by its name, in systemd's cgroup and within its limits", async () => {
    const { host } = rig;
    await host.sh(`set -e; mkdir -p /run/image/bin /run/image/data /var/lib/containerd; mount -t tmpfs data /var/lib/containerd
      cp $(ls ${toolsFolder()}/debian/bin/busybox ${toolsFolder()}/debian/usr/bin/busybox 2>/dev/null) /run/image/bin/sleep
      echo 'disabled_plugins = ["cri"]' >/run/containerd.toml`);
    await host.background(['env', `PATH=${toolsEnv(toolsFolder()).PATH}`, 'containerd', '-c', '/run/containerd.toml']);
    await eventually(() => host.sh(`${CTR} version`));
    await host.sh(
      `${CTR} run -d --null-io --cpus 0.5 --memory-limit 200000000 --cgroup /system.slice/cri-containerd-web.scope --rootfs /run/image web /bin/sleep 9999`,
    );
    const scope = { id: 'web', address: '', runtime: 'containerd', containerId: 'web' } as const;
    const faults = [fault('memory-stress', { percent: '30%' }), fault('disk-fill', { path: '/data', size: '2MiB' })];
    const step = rig.stepIn([scope], { faults });
    await step.launch();
    await step.report('injected', scope);
    const cgroup = '/sys/fs/cgroup/system.slice/cri-containerd-web.scope';
    await eventually(async () => expect(Number(await host.sh(`cat ${cgroup}/memory.current`))).toBeGreaterThan(50e6));
    expect(Number(await host.sh(`cat ${cgroup}/memory.current`))).toBeLessThan(100e6);
    expect(await host.sh('ls -A /run/image/data')).toContain('.squall-fill');
    step.stop();
    expect(await step.report('ended', scope)).toMatchObject({ left: [], targetGone: false });
    expect(await host.sh(`wc -l <${cgroup}/cgroup.procs; ls -A /run/image/data`)).toBe('1');
    await leavesNoUnit();
  });
});
