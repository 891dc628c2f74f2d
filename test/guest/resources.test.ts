import { beforeAll, describe, expect, it } from 'vitest';
import { faultSuite } from '../agent/support/fault-suite.ts';
import { eventually, fault } from '../agent/support/rig.ts';
import { refusalOf, seenOn, subjectProgram } from '../faults/support/subject.ts';
import { canBootGuest, useGuest } from '../support/guest.ts';

const TOOLS = {
  '/lib/systemd/systemd': 'systemd',
  'g++': 'g++',
  'mkfs.ext4': 'e2fsprogs',
  'stress-ng': 'stress-ng',
  nft: 'nftables',
  ps: 'procps',
};

function service(name: string, command: string, unit = '', settings = '') {
  const text = `[Unit]\nDefaultDependencies=no\n${unit}\n[Service]\nExecStart=${command}\n${settings}`;
  return `echo '${text}' >${name}.service`;
}

describe.runIf(canBootGuest(TOOLS))('under systemd and cgroup v2', () => {
  const rig = useGuest({ systemd: true, modules: ['loop', 'crc32c_generic', 'ext4'] });

  beforeAll(async () => {
    const limited = 'Slice=limited.slice\nIOReadBandwidthMax=/dev/loop0 50M\nIOWriteIOPSMax=/dev/loop0 900';
    await rig.host.sh(`set -e
      truncate -s 16M /run/disk.img; mkfs.ext4 -q -O ^has_journal /run/disk.img
      mkdir /data; mount -o loop /run/disk.img /data
      cd /run/systemd/system
      ${service('orders', '/bin/sleep 1001')}
      ${service('needs-orders', '/bin/sleep 1002', 'Requires=orders.service')}
      ${service('idle', '/bin/sleep 1003', 'Requires=orders.service')}
      ${service('proxy', '/bin/sleep 1004')}
      ${service('snap.amazon-ssm-agent', '/bin/sleep 1005', 'Requires=proxy.service')}
      ${service('store', `${subjectProgram()} disk /data/file`)}
      ${service('limited', '/bin/sh -c "sleep 1006; :" subject', '', limited)}
      systemctl daemon-reload; systemctl start needs-orders snap.amazon-ssm-agent`);
  });

  it('service-stop never stops the SSM Agent, even by way of a unit that it needs', async () => {
    const { reason } = await refusalOf(rig, 'service-stop', { unit: 'proxy' });
    expect(reason).toMatch(/would also stop snap.amazon-ssm-agent.service/);
  });

  faultSuite(rig, [
    {
      name: 'service-stop, which starts again only what was running',
      type: 'service-stop',
      args: { unit: 'orders' },
      async observe(host) {
        // systemd keeps a cgroup for each running service, and the shell can list them without starting a program.
        const running = await host.sh('cd /sys/fs/cgroup/system.slice; echo *orders.service idle*');
        expect(['needs-orders.service orders.service idle*', '*orders.service idle*']).toContain(running);
        return running.startsWith('*');
      },
      measured: /^orders.service stopped, with needs-orders.service$/,
      durationMs: 8000,
    },
  ]);

  it('disk-throttle and memory-stress heed cgroup limits, and leave the limits and controllers as they were', async () => {
    const { host } = rig;
    await host.sh('systemctl start store limited; cd /sys/fs/cgroup; mkdir -p squall; echo 160M >squall/memory.max');
    const limits = () => host.sh('cd /sys/fs/cgroup; grep . *.slice/cgroup.subtree_control *.slice/*/io.max');
    const before = await limits();
    expect(before).toMatch(/limited.service.*rbps=50000000 wbps=max riops=max wiops=900/);
    expect(before).not.toMatch(/^system.slice.*\bio\b/m);

    const throttle = fault('disk-throttle', { path: '/data', process: 'subject', read: '64KiB/s' });
    const step = rig.step({ faults: [throttle, fault('memory-stress', { size: '1GiB', headroom: '100MiB' })] });
    await step.launch();
    await step.report('ready');
    await step.report('injected');
    expect(await limits()).toMatch(/limited.service.*rbps=65536 wbps=max riops=max wiops=900/);
    for (let turn = 0; turn < 4; turn++)
      await eventually(async () => expect((await seenOn(host)).ms).toBeGreaterThan(700));
    step.stop();

    expect(await step.report('ended')).toMatchObject({
      cause: 'stopped',
      left: [],
      effects: [
        { proven: true, measured: expect.stringMatching(/^reads at \d\d(\.\d+)?KiB\/s$/) },
        { proven: true, measured: expect.stringMatching(/^[1-6]?\d(\.\d+)?MiB resident.*headroom of 100MiB$/) },
      ],
    });
    expect(await step.revert()).toMatchObject({ state: 'clean' });
    expect(await limits()).toBe(before);
    await eventually(async () => expect((await seenOn(host)).ms).toBeLessThan(300));
  });
});
