import { Refusal } from '../fault.ts';
import { resolvePath } from '../files/path.ts';
import type { Host, Volume } from '../host.ts';
import { sh } from '../shell.ts';
import { clamp, MIB } from './amount.ts';

/** A file of the fault's own in a folder of the user's. */
export interface ScratchFile {
  path: string;
  folder: string;
  /** Call it before the file is made. */
  journal(): void;
}

export function isInMemory({ type }: Volume): boolean {
  return ['tmpfs', 'ramfs', 'devtmpfs'].includes(type);
}

export function defaultDiskHeadroom({ totalBytes }: Volume): number {
  return clamp(Math.round(totalBytes / 100 / MIB), 4, 256) * MIB;
}

export async function prepareScratchFile(host: Host, typed: string, purpose: string): Promise<ScratchFile> {
  const folder = resolvePath(host, typed);
  const facts = host.stat(folder);
  if (!facts?.isFolder) throw new Refusal('unsupported', `${typed} is a file. Name a folder on the volume.`);
  const { mountPoint, totalBytes } = host.volume(folder);
  if (totalBytes === 0 || (await host.run(['test', '-w', folder], { mayFail: true })).code !== 0) {
    throw new Refusal('unsupported', `No file can be made in ${typed}. Name a folder on a writable volume.`);
  }
  const name = `.squall-${purpose}-${host.stepName}`;
  const path = `${folder.replace(/\/$/, '')}/${name}`;
  // A deployment may rename the folder, and the file with it. Then the whole volume is searched.
  const isSameFolder = sh`[ "$(stat -c %i ${folder})" = ${facts.inode} ]`;
  const find = sh`if ${isSameFolder}; then set -- ${folder} -maxdepth 1; else set -- ${mountPoint}; fi
find "$@" -xdev -ignore_readdir_race -type f -name ${name}`;
  return {
    path,
    folder,
    journal() {
      host.journal({
        what: `the file ${path}`,
        // Emptied first, because deleting frees nothing while a backup or a scanner has it open.
        undo: sh`${find} -exec dd if=/dev/null oflag=nofollow conv=nocreat of={} ';' -delete
${find} -delete`,
        // After a reboot the volume may not be mounted yet, and an empty mount point proves nothing.
        gone: sh`mountpoint -q ${mountPoint} || exit 1; found=$(${find}) && [ -z "$found" ]`,
        survivesReboot: true,
      });
    },
  };
}
