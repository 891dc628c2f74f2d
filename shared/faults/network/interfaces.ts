import { Refusal } from '../fault.ts';
import type { Host } from '../host.ts';
import { containsCidr } from './cidr.ts';

export interface InterfaceSelection {
  interfaces: string[];
  /** The subset of `interfaces` on which forwarded packets match too. */
  forwardingInterfaces: string[];
  /** Every address of the host, with its interface. */
  localAddresses: { address: string; device: string }[];
}

/** The unicast routes of every table. A multipath route has one entry for each next hop. */
async function listRoutes(host: Host): Promise<{ destination: string; device: string }[]> {
  const outputs = await Promise.all(
    ['-4', '-6'].map((family) => host.run(['ip', '-o', family, 'route', 'show', 'table', 'all'])),
  );
  const lines = outputs.flatMap(({ stdout }) => [...stdout.matchAll(/^(default|[\da-f.:/]+)( .*)$/gm)]);
  return lines
    .flatMap(([, destination = '', rest = '']) =>
      (rest.match(/(?<= dev )\w[\w.-]*/g) ?? []).map((device) => ({ destination, device })),
    )
    .filter(({ destination, device }) => device !== 'lo' && !/^(fe80|ff00):/.test(destination));
}

/** Without `name`, selects every interface that leads to another machine, or to one of `peerAddresses`. */
export async function selectInterfaces(
  host: Host,
  name: string | undefined,
  peerAddresses: string[] = [],
): Promise<InterfaceSelection> {
  const [linkList, addressList, routes] = await Promise.all([
    host.run(['ip', '-o', '-d', 'link', 'show']),
    host.run(['ip', '-o', 'address', 'show']),
    listRoutes(host),
  ]);
  const links = [...linkList.stdout.matchAll(/^\d+: ([^:@]+)(.*)$/gm)].map(([, device = '', details = '']) => ({
    device,
    details,
  }));
  const localAddresses = [...addressList.stdout.matchAll(/^\d+: (\S+) +inet6? ([\da-f.:]+)/gm)]
    .map(([, device = '', address = '']) => ({ device, address }))
    .filter(({ address }) => !address.startsWith('fe80:'));
  if (name) {
    const names = links.map(({ device }) => device);
    if (names.includes(name)) return { interfaces: [name], forwardingInterfaces: [name], localAddresses };
    throw new Refusal('no-match', `This host has no interface ${name}. Use one of ${names.join(', ')}.`);
  }
  // Traffic to the host's own containers stays within the host. It uses a veth without an address, or a bridge of those.
  const isContainerBridge = (bridge: string): boolean =>
    links.some(({ device, details }) => device === bridge && /\\ +bridge /.test(details)) &&
    links.every(({ details }) => !details.includes(` master ${bridge} `) || /\\ +(veth|tun) /.test(details));
  const isExternal = (device: string): boolean =>
    localAddresses.some((local) => local.device === device) && !isContainerBridge(device);
  const external = routes.filter(({ destination, device }) => destination === 'default' || isExternal(device));
  const toPeers = routes.filter(({ destination }) => peerAddresses.some((peer) => containsCidr(destination, peer)));
  const getDevices = (selected: typeof routes): string[] => [...new Set(selected.map(({ device }) => device))];
  const interfaces = getDevices([...external, ...toPeers]);
  if (interfaces.length === 0) {
    throw new Refusal('no-match', 'This host has no route to another machine. Name an "interface".');
  }
  return { interfaces, forwardingInterfaces: getDevices(external), localAddresses };
}
