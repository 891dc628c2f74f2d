import { existsSync } from 'node:fs';
import { HUB } from './identity.ts';
import { relay } from './relay.ts';
import { shell } from './tools.ts';

export const hasIpv6 = (): boolean => existsSync('/proc/sys/net/ipv6');

/** The bridge that joins the hosts. Its namespace has no other interface, so nothing leads out. */
export async function createBridge(managedAddresses: string[]): Promise<void> {
  const { gateway6, ...v4 } = HUB;
  const commands = [
    'link set lo up',
    'link add br0 address 02:00:00:00:00:01 up type bridge mcast_snooping 0',
    ...[...Object.values(v4), ...managedAddresses].map((address) => `addr add ${address}/16 dev br0`),
    ...(hasIpv6() ? [`addr add ${gateway6}/64 dev br0 nodad`] : []),
  ];
  await shell('echo "$1" | ip -batch -', commands.join('\n'));
}

/** Hosts have no route to the machine, so their calls to the local AWS cross over by its Unix socket. */
export async function forwardToAws(port: number, socketPath: string): Promise<void> {
  await relay({ port, host: HUB.aws }, { path: socketPath });
}
