import { readFileSync } from 'node:fs';

export interface Mount {
  /** Major and minor number, such as `259:1`. */
  device: string;
  /** The folder of the file system that is mounted. */
  root: string;
  target: string;
  type: string;
  options: string[];
  superOptions: string[];
}

const decode = (text: string): string =>
  text.replace(/\\([0-7]{3})/g, (_, octal) => String.fromCharCode(Number.parseInt(octal, 8)));

/** A process's mounts; of several on one target, the last. */
export function readMounts(pid: number | 'self' = 'self'): Mount[] {
  const mounts = new Map<string, Mount>();
  for (const line of readFileSync(`/proc/${pid}/mountinfo`, 'utf8').trim().split('\n')) {
    const [left = [], right = []] = line.split(' - ').map((half) => half.split(' '));
    const [, , device = '', root = '', target = '', options = ''] = left.map(decode);
    const [type = '', , superOptions = ''] = right;
    mounts.set(target, {
      device,
      root,
      target,
      type,
      options: options.split(','),
      superOptions: superOptions.split(','),
    });
  }
  return [...mounts.values()];
}

export function isWithin(path: string, folder: string): boolean {
  return `${path}/`.startsWith(folder.endsWith('/') ? folder : `${folder}/`);
}
