import { PROBE_SOURCE_PORTS } from '../../../protocol/probes.ts';
import type { Host } from '../../host.ts';
import { containsCidr, isLoopbackAddress } from '../cidr.ts';
import type { Direction, PortRange } from '../matchers.ts';
import type { Peer, Traffic } from '../traffic.ts';
import {
  addresses,
  cgroups,
  counter,
  device,
  type End,
  goto,
  ports,
  type Rule,
  setMark,
  type Term,
  term,
  thenDo,
} from './terms.ts';

/** The connection mark of a local probe, on a host where other connections can have the same source ports. */
const PROBE_BIT = 0x40;
const PROBE_CONNECTION = term(`ct mark & ${PROBE_BIT} != 0`, `-m connmark --mark ${PROBE_BIT}/${PROBE_BIT}`);
const [FIRST_PORT, LAST_PORT] = PROBE_SOURCE_PORTS;

/** The TCP ports that listen on a non-loopback address. */
export function getPublicPorts({ sockets }: Traffic): number[] {
  const listeners = sockets.filter(
    ({ protocol, connected, localAddress }) => protocol === 'tcp' && !connected && !isLoopbackAddress(localAddress),
  );
  return [...new Set(listeners.map(({ localPort }) => localPort))];
}

function matchProbePort(end: End): Term {
  return term(`tcp ${end}port ${FIRST_PORT}-${LAST_PORT}`, `-m tcp --${end}port ${FIRST_PORT}:${LAST_PORT}`);
}

/** Matches the requests (`in`) or the responses (`out`) of probes to the host's public ports, from any address. */
function matchProbes(traffic: Traffic, direction: Direction): Rule[] {
  const [local, remote] = direction === 'in' ? (['d', 's'] as const) : (['s', 'd'] as const);
  const ranges = getPublicPorts(traffic).map((port): PortRange => [port, port]);
  return thenDo(ports([local], ranges, ['tcp']), matchProbePort(remote));
}

export const getProbeCounterName = (name: string): string => `${name}_probes`;

/** Adds a counter of probe packets before each rule that consists of a counter alone. */
export function addProbeCounters(traffic: Traffic, rules: Rule[]): Rule[] {
  const probes = [...matchProbes(traffic, 'in'), ...matchProbes(traffic, 'out')];
  return rules.flatMap((rule) => {
    const name = rule.length === 1 ? rule[0]?.counterName : undefined;
    return name ? [...thenDo(probes, counter(getProbeCounterName(name))), rule] : [rule];
  });
}

function overlapsEphemeralPorts(range: string): boolean {
  return Number(range.trim().split(/\s+/)[1]) >= FIRST_PORT;
}

/** Whether the agent's probes of its own host are subject to the fault. They represent a client in the host's subnet. */
export function includesLocalProbes(host: Host, traffic: Traffic): boolean {
  // The agent probes a container from the node, through the container's interface.
  if (host.container) return false;
  if (overlapsEphemeralPorts(traffic.ephemeralPortRange) && !host.ownTraffic().cgroups) return false;
  const own = traffic.localAddresses.filter(({ address }) => !isLoopbackAddress(address));
  const coversSubnet = ({ address: cidr, port }: Peer): boolean =>
    !port && own.some(({ address }) => containsCidr(cidr, address) && !containsCidr(address, cidr));
  return (traffic.peers?.some(coversSubnet) ?? true) && !traffic.excludedPeers?.some(coversSubnet);
}

/** The host's addresses on interfaces that the fault does not cover. */
export function getUncoveredAddresses({ localAddresses, interfaces }: Traffic): string[] {
  return localAddresses
    .filter((local) => local.device !== 'lo' && !interfaces.includes(local.device))
    .map(({ address }) => address);
}

/** For the output hook. Connection tracking has a cost, so it is used only where the source port is ambiguous. */
export function markLocalProbes(host: Host, traffic: Traffic): Rule[] {
  if (!includesLocalProbes(host, traffic) || !overlapsEphemeralPorts(traffic.ephemeralPortRange)) return [];
  const agent = cgroups(host, host.ownTraffic().cgroups?.slice(0, 1) ?? []);
  return matchProbes(traffic, 'in').flatMap((probe) =>
    thenDo(agent, device('o', 'lo'), ...probe, setMark('ct', PROBE_BIT, true)),
  );
}

export const getLocalProbeCounterName = (port: number): string => `local_probes_${port}`;
/** Counts the probes whose destination port, after DNAT, is one of the matcher `port`. */
export const MATCHING_PROBE_COUNTER = 'matching_probes';

/**
 * For the output hook, after NAT. A listener does not prove that probes reach it, as docker-proxy shows.
 * The rules match the address, because the hook still reports `lo` as the interface of a packet that DNAT rerouted.
 */
export function countLocalProbes(host: Host, traffic: Traffic): Rule[] {
  if (host.container) return [];
  const matchRequests = (ranges: PortRange[]): Rule[] => thenDo(ports(['d'], ranges, ['tcp']), matchProbePort('s'));
  const ownAddresses = traffic.localAddresses.map(({ address }) => address).filter((own) => !own.startsWith('127.'));
  const toHost = addresses('d', ['127.0.0.0/8', ...new Set(ownAddresses)]);
  return [
    ...getPublicPorts(traffic).flatMap((port) =>
      matchRequests([[port, port]]).flatMap((request) =>
        thenDo(toHost, ...request, counter(getLocalProbeCounterName(port))),
      ),
    ),
    ...thenDo(matchRequests(traffic.matchers.port ?? []), counter(MATCHING_PROBE_COUNTER)),
  ];
}

/** A loopback packet passes both hooks, so a request matches only on input, and a response only on output. */
export function selectLocalProbes(traffic: Traffic, direction: Direction, chain: string): Rule[] {
  const marked = overlapsEphemeralPorts(traffic.ephemeralPortRange) ? [PROBE_CONNECTION] : [];
  return thenDo(matchProbes(traffic, direction), device(direction === 'in' ? 'i' : 'o', 'lo'), ...marked, goto(chain));
}

export function matchUncoveredAddresses(traffic: Traffic, direction: Direction): Rule[] {
  return addresses(direction === 'in' ? 'd' : 's', getUncoveredAddresses(traffic));
}
