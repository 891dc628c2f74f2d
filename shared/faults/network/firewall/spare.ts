import { Refusal } from '../../fault.ts';
import type { Host } from '../../host.ts';
import { DUPLICATE_MARK } from '../delay/protocol.ts';
import { avoidsRemotePorts, type Direction, FIRST_EPHEMERAL_PORT, type Matchers, type PortRange } from '../matchers.ts';
import { matchSsmAgent, type SsmApplications } from './ssm.ts';
import { addresses, cgroups, type End, type Rule, setMark, type Term, term, thenDo } from './terms.ts';

const METADATA = ['169.254.169.254', 'fd00:ec2::254'];
/** Multicast listeners, router and neighbour discovery. ARP needs no rule, because these tables never see it. */
const DISCOVERY = [130, 131, 133, 134, 135, 136, 143];
const DHCP: PortRange[] = [
  [67, 68],
  [546, 547],
];
/** On the connection, for iptables, which cannot always tell the socket of an arriving packet. */
const OWN_BIT = 0x20;

/** What the host needs to stay on the network and to keep its credentials. */
export function lifelines(direction: Direction): Rule[] {
  return [
    ...addresses(direction === 'in' ? 's' : 'd', METADATA),
    ...DISCOVERY.map((type) => [term(`icmpv6 type ${type}`, `-p ipv6-icmp --icmpv6-type ${type}`, 6)]),
    // A DHCP lease that lapsed would outlast the fault.
    ...DHCP.map(([low, high]) => [
      term(`udp sport ${low}-${high} udp dport ${low}-${high}`, `-p udp --sport ${low}:${high} --dport ${low}:${high}`),
    ]),
  ];
}

/** The packets of the agent, the SSM Agent and the DNS cache. */
export function ownSockets(host: Host, remote: End): Rule[] {
  return [...cgroups(host, host.ownTraffic().cgroups ?? []), ...matchSsmAgent(host, remote)];
}

export function rememberOwnConnections(host: Host, applications: SsmApplications): Rule[] {
  const setOwnBit = (on: boolean): Term => ({ iptables: setMark('ct', OWN_BIT, on).iptables });
  // The delay process is in the agent's cgroup, but its duplicates belong to the application's connections.
  const isNoDuplicate: Term = { iptables: `-m mark ! --mark ${DUPLICATE_MARK}` };
  return [
    ...thenDo(ownSockets(host, 'd'), isNoDuplicate, setOwnBit(true)),
    ...thenDo(cgroups(host, applications.cgroups), setOwnBit(false)),
  ];
}

export const OWN_CONNECTION: Term = { iptables: `-m connmark --mark ${OWN_BIT}/${OWN_BIT}` };

/** Without cgroups, only a fault that keeps away from Squall's ports can still be stopped. */
export function requireStoppable(host: Host, matchers: Partial<Matchers>): void {
  // The agent and the SSM Agent are outside a container's network.
  if (host.container) return;
  const own = host.ownTraffic();
  if (own.cgroups || avoidsRemotePorts(matchers, own.ports)) return;
  throw new Refusal(
    'unsupported',
    'On this host Squall and the SSM Agent have no cgroup v2 of their own, so the fault would cut them off too. ' +
      `Confine it to ports below ${FIRST_EPHEMERAL_PORT} other than ${own.ports.join(', ')}, or use a host with cgroup v2.`,
  );
}
