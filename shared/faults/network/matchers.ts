import * as z from 'zod';
import {
  attempt,
  choice,
  complain,
  count,
  Invalid,
  listOf,
  matching,
  percentBetween,
  plain,
  scalar,
  text,
} from '../../units/index.ts';

export type PortRange = [first: number, last: number];
export type Direction = 'in' | 'out';

/** The control plane turns these into addresses. With `cluster` they are pods, and otherwise hosts. */
export type PeerSelector = z.output<typeof peerSelector>;

const MOST_PORTS = 100;
const MOST_PEERS = 500;
const PORTS_EXAMPLE = 'a port, a range or a list, such as 8080 or 22,8000-8080';
const PEER_EXAMPLE =
  'an address, a CIDR such as 10.0.0.0/16 or a DNS name, each with or without :port; { app, labels, zone } for hosts; or { cluster, namespace, app, labels, expressions, pods, instance, percent } for pods';
export const DNS_NAME = /^(?=.{1,253}$)(\w[\w-]{0,62}\.)*(?!\d+\.?$)\w[\w-]{0,62}\.?$/;

export const items = (typed: string): string[] => plain(typed).split(/\s*[,、]\s*/);

export function parsePorts(typed: string): PortRange[] {
  return items(typed).map((item) => {
    const [, from, to = from] = /^(\d+)(?:\.0+)?(?:\s*[-–:]\s*(\d+))?$/.exec(item) ?? [];
    if (!from) throw new Invalid('not a port', `Write ${PORTS_EXAMPLE}.`);
    const [first, last] = [Number(from), Number(to)];
    if (first > last) throw new Invalid('the range runs backwards', `Write ${last}-${first}.`);
    if (first < 1 || last > 65535) throw new Invalid('ports run from 1 to 65535', `Write ${PORTS_EXAMPLE}.`);
    return [first, last];
  });
}

export function formatPorts(ranges: PortRange[], dash = '-'): string {
  return ranges.map(([first, last]) => (first === last ? first : `${first}${dash}${last}`)).join(',');
}

export function includesPort(ranges: PortRange[], port: number): boolean {
  return ranges.some(([first, last]) => first <= port && port <= last);
}

export const FIRST_EPHEMERAL_PORT = 32768;

/** Whether `matchers` describe no outgoing connection to any of `remotePorts`. */
export function avoidsRemotePorts(matchers: Partial<Matchers>, remotePorts: number[]): boolean {
  const avoids = (ranges?: PortRange[]): boolean => !!ranges && !remotePorts.some((port) => includesPort(ranges, port));
  const isFixed = (ranges?: PortRange[]): boolean => ranges?.every(([, last]) => last < FIRST_EPHEMERAL_PORT) ?? false;
  const { port, 'local-port': local, 'remote-port': remote, protocol } = matchers;
  return protocol === 'icmp' || avoids(remote) || isFixed(local) || (avoids(port) && isFixed(port));
}

/** Of an address or a CIDR. */
export function familyOf(peer: string): 4 | 6 | undefined {
  const [address = '', bits, extra] = peer.split('/');
  // Addresses are pasted into firewall rules, so nothing else may pass for one.
  if (!/^[\da-f:.]+$/i.test(address)) return undefined;
  const family = z.regexes.ipv4.test(address) ? 4 : z.ipv6().safeParse(address).success ? 6 : undefined;
  const fits = bits === undefined || (/^(0|[1-9]\d*)$/.test(bits) && Number(bits) <= (family === 4 ? 32 : 128));
  return fits && extra === undefined ? family : undefined;
}

/** `db.internal:5432` has a port of its own. An IPv6 address never has one. */
export function splitPeer(peer: string): { name: string; port?: number } {
  const [, name, port] = /^([^:]+):(\d+)$/.exec(peer) ?? [];
  return name ? { name, port: parsePorts(port ?? '')[0]?.[0] } : { name: peer };
}

export function parsePeers(typed: string): string[] {
  return items(typed).map((item) => {
    const { name } = splitPeer(item);
    if (familyOf(name) || DNS_NAME.test(name)) return item.toLowerCase();
    throw new Invalid('not an address, a CIDR or a DNS name', `Write ${PEER_EXAMPLE}.`);
  });
}

/** Each item may itself be a list with commas. */
export function flatList<T>(item: z.ZodType<T[]>, most: number): z.ZodType<T[]> {
  return listOf(item, most).transform((lists, context) => {
    const all = lists.flat();
    if (all.length === 0) complain(context, 'the list is empty', 'Add an entry, or remove the key.');
    if (all.length > most) complain(context, `more than ${most} entries`, 'Merge some of them.');
    return all;
  });
}

export const peerSelector = z.strictObject({
  app: text.optional().describe('The hosts with this "app" tag.'),
  labels: z.record(z.string(), text).optional().describe('Other tags that they must have.'),
  zone: text.optional().describe('Their availability zone.'),
  cluster: text.optional().describe('Selects pods of this cluster, in place of hosts.'),
  namespace: listOf(text, 50).optional().describe("The pods' namespaces, which need not have opted in."),
  expressions: listOf(
    z.strictObject({
      key: text,
      operator: choice(['In', 'NotIn', 'Exists', 'DoesNotExist']),
      values: listOf(text, 100).prefault([]),
    }),
    50,
  )
    .optional()
    .describe("Set-based conditions on the pods' labels."),
  pods: listOf(text, MOST_PEERS).optional().describe('Named pods.'),
  instance: count(1, MOST_PEERS).optional().describe('At most this many of the pods.'),
  percent: percentBetween(0.01, 100).optional().describe('This share of the pods.'),
});

function selectorFlaw(peer: PeerSelector): string | undefined {
  const { cluster, namespace, app, labels = {}, zone, instance, percent } = peer;
  if (cluster) {
    if (!namespace?.length) return 'pods need a namespace';
    if (zone) return 'pods are not selected by zone here';
    return instance && percent ? 'instance and percent exclude each other' : undefined;
  }
  if (namespace || peer.expressions || peer.pods || instance || percent) return 'pods need a cluster';
  return app || zone || Object.keys(labels).length > 0 ? undefined : 'the selector is empty';
}

const peer = z
  .unknown()
  .meta({ type: ['string', 'object'] })
  .transform((input, context): (string | PeerSelector)[] => {
    if (typeof input !== 'object') return attempt(context, () => parsePeers(String(input)));
    const { data, error } = peerSelector.safeParse(input);
    const [issue] = error?.issues ?? [];
    const flaw = data ? selectorFlaw(data) : issue?.message;
    return flaw ? complain(context, flaw, `Write ${PEER_EXAMPLE}.`, issue?.path) : [data as PeerSelector];
  });

const ports = flatList(scalar(PORTS_EXAMPLE, parsePorts), MOST_PORTS).optional();
const peers = flatList(peer, MOST_PEERS).optional();
const DIRECTIONS = { ingress: 'in', inbound: 'in', from: 'in', egress: 'out', outbound: 'out', to: 'out' } as const;

export const targetProcess = text
  .optional()
  .describe('Only the traffic of the processes with these whole words in their command line, such as "java".');

const shape = {
  port: ports.describe(`Only TCP and UDP from or to these ports, at either end: ${PORTS_EXAMPLE}. From 1 to 65535.`),
  'local-port': ports.describe('Only TCP and UDP on these ports of the host, written like "port".'),
  'remote-port': ports.describe('Only TCP and UDP on these ports of the other end, written like "port".'),
  'exclude-port': ports.describe('Spares TCP and UDP from or to these ports, written like "port".'),
  protocol: choice(['tcp', 'udp', 'icmp']).optional().describe('Only tcp, udp or icmp. All protocols by default.'),
  peers: peers.describe(`Only traffic with these, up to ${MOST_PEERS}. Each is ${PEER_EXAMPLE}.`),
  'exclude-peers': peers.describe('Spares traffic with these, written like "peers".'),
  'ip-version': choice(['4', '6'], { ipv4: '4', ipv6: '6' }).optional().describe('Only 4 or only 6. Both by default.'),
  'target-process': targetProcess,
  interface: matching(/^\w[\w.-]{0,14}$/, 'the name of an interface, such as ens5')
    .optional()
    .describe('The network interface. By default every one that leads to another machine or to a peer.'),
};

export type Matchers = z.output<z.ZodObject<typeof shape>> & { direction: Direction | 'both' };

/** A fault's own arguments, followed by those that choose its traffic. */
export function withMatchers<Own extends z.ZodRawShape>(
  own: Own,
  usual: Matchers['direction'],
): z.ZodType<z.output<z.ZodObject<Own>> & Matchers> {
  const direction = choice(['in', 'out', 'both'], DIRECTIONS)
    .prefault(usual)
    .describe('Packets that reach the host (in), that leave it (out), or both.');
  return z.strictObject({ ...own, direction, ...shape }).superRefine((input, context) => {
    const args = input as Matchers;
    if (args.protocol === 'icmp' && (args.port || args['local-port'] || args['remote-port'])) {
      complain(context, 'ICMP has no ports', 'Remove the ports, or choose tcp or udp.', ['protocol']);
    }
  }) as z.ZodType<z.output<z.ZodObject<Own>> & Matchers>;
}
