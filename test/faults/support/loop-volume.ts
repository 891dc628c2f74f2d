import { execFileSync } from 'node:child_process';
import { mkdirSync, rmdirSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, beforeEach } from 'vitest';
import { SYSTEM_PATH } from '../../../sandbox/hosts/tools.ts';
import { useRig } from '../../agent/support/rig.ts';

/** A rig whose host has a 64 MiB ext4 volume on a loop file. Hosts have no devices, so it is mounted for them. */
export function useRigWithVolume() {
  const outside = join(tmpdir(), `squall-volume-${process.pid}`);
  const volume = join(outside, 'data');
  const run = (script: string) => execFileSync('sh', ['-ec', script, 'sh', outside], { env: { PATH: SYSTEM_PATH } });
  beforeAll(() => {
    run('mkdir "$1"; truncate -s 64M "$1.img"; mkfs.ext4 -q -b 4096 "$1.img"; mount -o loop "$1.img" "$1"');
    // `mount -a` would pass over a share that is itself a mount point.
    mkdirSync(volume);
  });
  const rig = useRig(1, { share: [volume] });
  // The host keeps it mounted, and the kernel frees the loop device with the host.
  beforeAll(() => {
    run('umount -l "$1"; rm "$1.img"');
  });
  afterAll(() => rmdirSync(outside));
  const makeWritable = () => rig.host.sh(`mount -o remount,bind,rw ${volume}`);
  beforeEach(async () => {
    await makeWritable();
    await rig.host.sh(`find ${volume} -mindepth 1 -delete`);
  });
  return { rig, volume, makeWritable };
}
