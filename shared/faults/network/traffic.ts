import { Refusal } from '../fault.ts';
import type { Host } from '../host.ts';
import { type InterfaceSelection, selectInterfaces } from './interfaces.ts';
import { lookUp } from './look-up.ts';
import { type Direction, familyOf, formatPorts, type Matchers, type PeerSelector, splitPeer } from './matchers.ts';
import { findOwner, type Owner } from './owner.ts';
import { type HostSocket, listSockets } from './sockets.ts';

/** An address or a CIDR, on every port or on one. */
export interface Peer {
  address: string;
  port?: number;
}

/** The matchers as they apply to one host. */
export interface Traffic extends InterfaceSelection {
  matchers: Matchers;
  directions: Direction[];
  /** As of setup. */
  sockets: HostSocket[];
  /** The value of net.ipv4.ip_local_port_range. */
  ephemeralPortRange: string;
  peers?: Peer[];
  excludedPeers?: Peer[];
  owner?: Owner;
  /** Such as "outgoing on eth0, port 8080". */
  words: string;
}

async function addressesOf(host: Host, peer: string | PeerSelector): Promise<Peer[]> {
  if (typeof peer === 'object') {
    throw new Refusal('bad-plan', `The peer ${JSON.stringify(peer)} reached the host without its addresses.`);
  }
  const { name, port } = splitPeer(peer);
  if (familyOf(name)) return [{ address: name, port }];
  const found = (await lookUp(host, name)).filter(familyOf);
  if (found.length > 0) return found.map((address) => ({ address, port }));
  throw new Refusal('no-match', `The peer ${name} does not resolve on this host. Check the name, or give a CIDR.`);
}

const peerText = ({ address, port }: Peer): string => (port ? `${address} port ${port}` : address);

async function resolvePeers(host: Host, peers: Matchers['peers']): Promise<Peer[] | undefined> {
  if (!peers) return undefined;
  const addresses: Peer[] = [];
  for (const peer of peers) addresses.push(...(await addressesOf(host, peer)));
  return [...new Map(addresses.map((peer) => [peerText(peer), peer])).values()];
}

function describe({ matchers, interfaces, peers, excludedPeers }: Omit<Traffic, 'words'>): string {
  const some = (list: Peer[]): string => (list.length > 3 ? `${list.length} addresses` : list.map(peerText).join(' '));
  const ports = (['port', 'local-port', 'remote-port', 'exclude-port'] as const).map(
    (name) => matchers[name] && `${name.replace('exclude', 'not').replace('-', ' ')} ${formatPorts(matchers[name])}`,
  );
  return [
    `${{ in: 'incoming', out: 'outgoing', both: 'each way' }[matchers.direction]} on ${interfaces.join(' and ')}`,
    matchers['ip-version'] && `IPv${matchers['ip-version']}`,
    matchers.protocol,
    ...ports,
    peers && `with ${some(peers)}`,
    excludedPeers && `not with ${some(excludedPeers)}`,
    matchers['target-process'] && `of "${matchers['target-process']}"`,
  ]
    .filter(Boolean)
    .join(', ');
}

export async function findTraffic(host: Host, purpose: string, matchers: Matchers): Promise<Traffic> {
  const peers = await resolvePeers(host, matchers.peers);
  const traffic = {
    matchers,
    directions: matchers.direction === 'both' ? (['out', 'in'] as Direction[]) : [matchers.direction],
    ...(await selectInterfaces(
      host,
      matchers.interface,
      peers?.map(({ address }) => address),
    )),
    sockets: await listSockets(host),
    ephemeralPortRange: host.read('/proc/sys/net/ipv4/ip_local_port_range') ?? '',
    peers,
    excludedPeers: await resolvePeers(host, matchers['exclude-peers']),
    owner: await findOwner(host, purpose, matchers['target-process']),
  };
  return { ...traffic, words: describe(traffic) };
}
