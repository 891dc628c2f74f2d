import { matching } from '../../units/index.ts';
import { Refusal } from '../fault.ts';
import type { Host } from '../host.ts';

export const absolutePath = matching(/^\/\P{Cc}{0,1023}$/u, 'an absolute path such as /var/lib/orders');

/** Without links, so that the fault and its undo mean the same place whatever becomes of them. */
export function resolvePath(host: Host, path: string): string {
  const real = host.realPath(path);
  if (real) return real;
  throw new Refusal('no-match', `There is no ${path} on this host. Name a path that exists; wildcards do not work.`);
}
