import { existsSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { faultSuite } from '../agent/support/fault-suite.ts';
import { canTestFaults } from '../agent/support/needs.ts';
import { wrapTool } from '../agent/support/observe.ts';
import { eventually, fault } from '../agent/support/rig.ts';
import { requirement } from '../support/system-tools.ts';
import { useRigWithVolume } from './support/loop-volume.ts';
import { refusalOf, runToEnd, seenOn, startSubject } from './support/subject.ts';

const MIB = 2 ** 20;
const hasLoops = () => requirement(existsSync('/dev/loop-control'), 'loop devices');

describe.runIf(canTestFaults({ 'mkfs.ext4': 'e2fsprogs', 'g++': 'g++' }) && hasLoops())('faults on disks', () => {
  const { rig, volume, makeWritable } = useRigWithVolume();
  const df = async (column: string) =>
    Number.parseInt(await rig.host.sh(`df -B1 --output=${column} ${volume} | tail -1`), 10);
  const fill = (args: object) => rig.inject({ faults: [fault('disk-fill', { path: volume, ...args })] });
  const disk = () => rig.host.sh(`mountpoint -d ${volume}`);
  const sectors = async () =>
    (await rig.host.sh(`awk '{ print $3, $7 }' /sys/dev/block/${await disk()}/stat`)).split(' ').map(Number);

  faultSuite(rig, [
    {
      type: 'disk-fill',
      args: { path: volume, percent: '80%' },
      observe: async () => [80, 81].includes(await df('pcent')),
      measured: /^\d+(\.\d+)?MiB added, \S+ 80% full$/,
    },
    {
      type: 'disk-io-stress',
      args: { path: volume, 'block-size': '64KiB' },
      arrange: sectors,
      // Workers read and write in turn, so on a slow disk one look sees only one of the two.
      async observe(host, _, atFirst) {
        const before = await sectors();
        await host.sh('sleep 0.2');
        const after = await sectors();
        const grewBy = (least, since) => after.map((count, index) => count - since[index] > least);
        return grewBy(200, before).includes(true) && !grewBy(2000, atFirst).includes(false);
      },
      measured: /^[\d.]+[MG]iB\/s read, [\d.]+[MG]iB\/s written$/,
    },
  ]);

  describe('disk-fill', () => {
    it('reports what was asked and what was achieved, and keeps the headroom, when asked for more than is free', async () => {
      const step = await fill({ size: '10GiB' });
      expect(step.sent('injected').effects).toMatchObject([
        {
          asked: `10GiB added to ${volume}`,
          measured: expect.stringMatching(/^4\d.*MiB added.*10GiB would not leave the headroom of 4MiB/),
        },
      ]);
      expect(Math.round((await df('avail')) / MIB)).toBe(4);
    });

    it('does not take an allocation that failed part-way for success', async () => {
      await wrapTool(rig.host, 'fallocate', '$real --length 2MiB "$4"; echo No space left on device >&2; exit 1');
      expect(await runToEnd(rig, 'disk-fill', { path: volume, size: '30MiB' }, 60_000)).toMatchObject({
        cause: 'vanished',
        detail: expect.stringMatching(/No space left on device.*short of 30MiB/),
        effects: [{ proven: false, measured: expect.stringMatching(/^2MiB added/) }],
        left: [],
      });
    });

    it('gives the space back after the link was turned, the folder renamed and the file opened', async () => {
      await rig.host.sh(`cd ${volume}; mkdir -p 'a b/data' other; ln -s "$PWD/a b" /tmp/current`);
      const before = await df('avail');
      const step = await fill({ path: '/tmp/current/data', percent: 100, headroom: '0B' });
      expect(await df('avail')).toBe(0);
      await rig.host.sh(
        `cd ${volume}; ln -sfn "$PWD/other" /tmp/current; mv 'a b' old; sleep 100 <"$(ls old/data/.squall-*)" >/dev/null 2>&1 &`,
      );
      expect(await step.revert()).toMatchObject({ state: 'clean' });
      expect(await df('avail')).toBe(before);
    });

    it('stays dirty while the file cannot be deleted, and is undone after a reboot', async () => {
      const before = await df('avail');
      const step = await fill({ size: '20MiB' });
      // The volume comes back read-only.
      await rig.host.act('reboot');
      expect(await step.revert()).toMatchObject({ state: 'dirty', code: 1 });
      expect(await df('avail')).toBeLessThan(before - 19 * MIB);
      await makeWritable();
      expect(await step.revert()).toMatchObject({ state: 'clean', word: 'reboot' });
      expect(await df('avail')).toBe(before);
    });

    it('refuses to leave no room for a revert, and a read-only volume', async () => {
      const full = { percent: 100, headroom: '0B' };
      expect((await refusalOf(rig, 'disk-fill', { ...full, path: '/var/log' })).reason).toMatch(
        /Set "headroom" to 4MiB/,
      );
      await rig.host.sh(`mount -o remount,bind,ro ${volume}`);
      expect((await refusalOf(rig, 'disk-fill', { ...full, path: volume })).reason).toMatch(/writable volume/);
    });
  });

  // The guest has cgroup v2.
  describe.runIf(existsSync('/sys/fs/cgroup/blkio'))('under cgroup v1', () => {
    const OWN_LIMIT = '/sys/fs/cgroup/blkio/blkio.throttle.read_bps_device';
    const throttle = { path: volume, process: 'subject', write: '256KiB/s' };
    const limits = () => rig.host.sh('cd /sys/fs/cgroup/blkio; find . -type d; grep -r . --include="*_device" .');
    async function arrange(host) {
      await host.sh(`echo ${await disk()} ${50 * MIB} >${OWN_LIMIT}`);
      return { pid: await startSubject(host, ['disk', `${volume}/data`]), before: await limits() };
    }

    faultSuite(rig, [
      {
        type: 'disk-throttle',
        args: throttle,
        arrange,
        async observe(host, _, { before }) {
          if ((await seenOn(host)).ms >= 150) return true;
          expect(await limits()).toBe(before);
          return false;
        },
        measured: /^writes at [123]\d\d(\.\d+)?KiB\/s$/,
      },
    ]);

    it('counts the writes under a limit that they never reach', async () => {
      await arrange(rig.host);
      const [effect] = (await runToEnd(rig, 'disk-throttle', { ...throttle, write: '16GiB/s' }, 1000)).effects;
      expect(effect).toMatchObject({ proven: true, measured: expect.stringContaining('not near the limit') });
      expect(effect.exposure.affected).toBeGreaterThan(0);
      expect(effect.exposure.eligible).toBe(effect.exposure.affected);
    });

    it('keeps the other limits in force, and never loosens one', async () => {
      const { pid } = await arrange(rig.host);
      expect((await refusalOf(rig, 'disk-throttle', { ...throttle, read: '60MiB/s' })).reason).toMatch(
        /already read at most 50MiB/,
      );
      await rig.step({ faults: [fault('disk-throttle', throttle)] }).launch();
      const own = `/sys/fs/cgroup/blkio/$(sed -n 's/.*:blkio:\\(.*squall.*\\)/\\1/p' /proc/${pid}/cgroup | grep . || echo none)`;
      expect(await eventually(() => rig.host.sh(`cat ${own}/blkio.throttle.read_bps_device`))).toBe(
        `${await disk()} ${50 * MIB}`,
      );
    });
  });
});
