import type { Host } from '../host.ts';

/** Only the node has getent, so it is shown the container's files, in a mount namespace that ends with it. */
const AS_THE_CONTAINER = `mount --bind "$1" /etc/resolv.conf && mount --bind "$2" /etc/hosts &&
exec getent -s 'hosts:files dns' ahosts "$3"`;

function command(host: Host, name: string): string[] {
  if (!host.container) return ['getent', 'ahosts', name];
  const files = ['/etc/resolv.conf', '/etc/hosts'].map((path) => host.realPath(path) ?? '/dev/null');
  return ['unshare', '--mount', 'sh', '-c', AS_THE_CONTAINER, 'sh', ...files, name];
}

/** The addresses that the target's own programs get for a name. */
export async function lookUp(host: Host, name: string): Promise<string[]> {
  return (await host.run(command(host, name), { mayFail: true })).stdout.match(/^\S+/gm) ?? [];
}
