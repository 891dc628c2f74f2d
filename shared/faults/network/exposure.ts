import { MAX_REPORTED_PROCESSES, type ProbePath } from '../../protocol/exposure.ts';
import { PROBE_SOURCE_PORTS, type ProbeConnection } from '../../protocol/probes.ts';
import type { Measurement } from '../fault.ts';
import type { Host } from '../host.ts';
import { containsCidr, isLoopbackAddress, normalizeAddress } from './cidr.ts';
import {
  getLocalProbeCounterName,
  getProbeCounterName,
  getPublicPorts,
  includesLocalProbes,
  MATCHING_PROBE_COUNTER,
} from './firewall/probes.ts';
import { familyOf, includesPort } from './matchers.ts';
import type { HostSocket } from './sockets.ts';
import type { Peer, Traffic } from './traffic.ts';

export interface PacketExposure {
  /**
   * The treatment must count eligible packets as `matched`, and affected packets as `affectedCounter`, each in a rule
   * that consists of the counter alone. `requestedShare` is from 0 to 1.
   */
  measure(
    counters: Record<string, number>,
    affectedCounter: string,
    requestedShare?: number,
  ): Pick<Measurement, 'exposure' | 'processes'>;
  classifyProbe(connection: ProbeConnection): ProbePath | undefined;
}

type Flow = Pick<HostSocket, 'protocol' | 'localPort' | 'remotePort'> & { remoteAddress?: string };

/** Whether the matchers describe `flow`, ignoring `target-process`. Without `remoteAddress`, peers are ignored too. */
function matchesFlow({ matchers, peers, excludedPeers }: Traffic, flow: Flow): boolean {
  const { protocol, localPort, remotePort, remoteAddress } = flow;
  const { port, 'local-port': local, 'remote-port': remote, 'exclude-port': excluded = [] } = matchers;
  const matchesPorts =
    (matchers.protocol ?? protocol) === protocol &&
    (!port || includesPort(port, localPort) || includesPort(port, remotePort)) &&
    (!local || includesPort(local, localPort)) &&
    (!remote || includesPort(remote, remotePort)) &&
    !includesPort(excluded, localPort) &&
    !includesPort(excluded, remotePort);
  if (!matchesPorts || !remoteAddress) return matchesPorts;
  const isPeer = (peer: Peer): boolean =>
    containsCidr(peer.address, remoteAddress) && (peer.port ?? remotePort) === remotePort;
  return matchesFamily(matchers, remoteAddress) && (peers?.some(isPeer) ?? true) && !excludedPeers?.some(isPeer);
}

function matchesFamily({ 'ip-version': version }: Traffic['matchers'], address: string): boolean {
  return !version || Number(version) === familyOf(address);
}

function findProcessNames(host: Host, traffic: Traffic): string[] {
  const matching = traffic.sockets.filter((socket) => {
    if (isLoopbackAddress(socket.localAddress) && !traffic.interfaces.includes('lo')) return false;
    if (socket.connected) return matchesFlow(traffic, socket);
    return !traffic.peers && matchesFlow(traffic, { ...socket, remoteAddress: undefined });
  });
  const pids = traffic.owner?.pids ?? new Set(matching.flatMap((socket) => socket.pids));
  const names = host.processes().flatMap(({ pid, name }) => (pids.has(pid) ? name : []));
  return [...new Set(names)].slice(0, MAX_REPORTED_PROCESSES);
}

/** Whether the matchers describe a connection that a server on this host has opened, or has just closed. */
function matchesOutgoingCalls(host: Host, traffic: Traffic): boolean {
  const tcpSockets = traffic.sockets.filter(({ protocol }) => protocol === 'tcp');
  const listeningPorts = new Set(tcpSockets.flatMap(({ connected, localPort }) => (connected ? [] : localPort)));
  const [serving, outgoing] = [true, false].map((isServing) =>
    tcpSockets.filter(({ localPort }) => listeningPorts.has(localPort) === isServing),
  );
  const serverPids = new Set(serving?.flatMap(({ pids }) => pids));
  const ownPorts = host.container ? [] : host.ownTraffic().ports;
  // A socket in TIME_WAIT has no process, so only its port tells it from one of Squall's.
  const isServerCall = ({ pids, remotePort }: HostSocket): boolean =>
    pids.length > 0 ? pids.some((pid) => serverPids.has(pid)) : !ownPorts.includes(remotePort);
  const isCovered = ({ localAddress }: HostSocket): boolean =>
    !isLoopbackAddress(localAddress) || traffic.interfaces.includes('lo');
  return (outgoing ?? []).some(
    (socket) =>
      socket.localPort < PROBE_SOURCE_PORTS[0] &&
      isServerCall(socket) &&
      isCovered(socket) &&
      matchesFlow(traffic, socket),
  );
}

function matchesLoopbackListener(traffic: Traffic): boolean {
  const { matchers, sockets, interfaces } = traffic;
  const ranges = matchers.port ?? matchers['local-port'] ?? matchers['remote-port'] ?? [];
  const isLoopbackServer = ({ localAddress, localPort }: HostSocket): boolean =>
    isLoopbackAddress(localAddress) && includesPort(ranges, localPort);
  return !interfaces.includes('lo') && sockets.some(isLoopbackServer);
}

/** Whether the matchers describe only clients of listening ports other than `probedPort`. */
function describesOtherListeners({ matchers, sockets, interfaces }: Traffic, probedPort: number): boolean {
  const ranges = matchers['local-port'] ?? matchers.port;
  // On lo, the clients of another port may be the probed service itself.
  if (!ranges || includesPort(ranges, probedPort) || interfaces.includes('lo')) return false;
  const listening = new Set(sockets.filter(({ connected }) => !connected).map(({ localPort }) => localPort));
  if (matchers['local-port']) return [...listening].some((port) => includesPort(ranges, port));
  // `port` also matches the host's outgoing connections, on which the probed service may depend.
  const isListening = ([first, last]: [number, number]): boolean =>
    Array.from({ length: last - first + 1 }, (_, offset) => first + offset).every((port) => listening.has(port));
  return ranges.every(isListening) && !sockets.some(({ remotePort }) => includesPort(ranges, remotePort));
}

/**
 * Whether the fault applies to remote clients of the port that `flow` probes at `address`. `isRedirected` means that
 * the probes do not reach a listener of that port, as after DNAT.
 */
function affectsRemoteClients(traffic: Traffic, flow: Flow, address: string, isRedirected: boolean): boolean {
  const { matchers, peers, sockets, interfaces, localAddresses } = traffic;
  const listeners = sockets.filter(
    ({ protocol, connected, localPort }) => protocol === 'tcp' && !connected && localPort === flow.localPort,
  );
  const isPrivate = listeners.length > 0 && listeners.every(({ localAddress }) => isLoopbackAddress(localAddress));
  if (isPrivate && isLoopbackAddress(address)) return false;
  const covered = localAddresses.filter(({ device }) => device !== 'lo' && interfaces.includes(device));
  const isCovered = (candidate: string): boolean => covered.some((local) => local.address === candidate);
  const isFaultedClient = (socket: HostSocket): boolean =>
    socket.connected &&
    socket.localPort === flow.localPort &&
    isCovered(socket.localAddress) &&
    matchesFlow(traffic, socket);
  if (sockets.some(isFaultedClient)) return true;
  // The peers may be dependencies of the service, and then the probe is evidence. So may another interface.
  if (peers || !matchesFamily(matchers, address)) return false;
  if (!(isLoopbackAddress(address) ? covered.length > 0 : isCovered(address))) return false;
  // Forwarded packets are matched by their port after DNAT, which is unknown.
  return matchesFlow(traffic, flow) || (isRedirected && matchers['local-port'] !== undefined);
}

/** Reads the host once, at setup. Both methods of the result use only memory. */
export function preparePacketExposure(host: Host, traffic: Traffic): PacketExposure {
  const { owner, sockets, localAddresses, matchers } = traffic;
  const processes = findProcessNames(host, traffic);
  const publicPorts = getPublicPorts(traffic);
  const faultsLocalProbes = includesLocalProbes(host, traffic);
  const affectsCalls = matchesOutgoingCalls(host, traffic);
  const trafficRemedy = matchesLoopbackListener(traffic)
    ? 'That port is used over the loopback interface, which the fault covers only with "interface: lo".'
    : `Send traffic that the fault matches (${traffic.words}) while it runs, or correct its matchers.`;
  let latestCounters: Record<string, number> = {};
  return {
    measure(counters, affectedCounter, requestedShare) {
      latestCounters = { ...latestCounters, ...counters };
      const getProbeCount = (name: string): number => counters[getProbeCounterName(name)] ?? 0;
      const getClientCount = (name: string): number => Math.max(0, (counters[name] ?? 0) - getProbeCount(name));
      const { exempt = 0 } = counters;
      const affected = getClientCount(affectedCounter);
      const remedy = exempt
        ? `${exempt} matching packets belong to the local DNS cache, which is exempt. Use dns-failure to fail lookups.`
        : trafficRemedy;
      const eligible = Math.max(affected, getClientCount('matched')) + exempt;
      const excluded = getProbeCount(affectedCounter);
      return {
        exposure: { unit: 'packets', affected, eligible, excluded, requestedShare, remedy },
        processes: affected > 0 && processes.length > 0 ? processes : undefined,
      };
    },
    classifyProbe({ localPort, remoteAddress: rawAddress }) {
      const address = normalizeAddress(rawAddress);
      const local = localAddresses.find((candidate) => candidate.address === address);
      const isLocal = local !== undefined || isLoopbackAddress(address);
      const flow: Flow = { protocol: 'tcp', localPort, remotePort: PROBE_SOURCE_PORTS[0] };
      const isOwnerPort =
        !owner ||
        sockets.some((socket) => socket.localPort === localPort && socket.pids.some((pid) => owner.pids.has(pid)));
      const isRedirected =
        !publicPorts.includes(localPort) || latestCounters[getLocalProbeCounterName(localPort)] === 0;
      const isCovered = isLocal
        ? faultsLocalProbes &&
          !isRedirected &&
          matchesFamily(matchers, address) &&
          (isLoopbackAddress(address) || traffic.interfaces.includes(local?.device ?? ''))
        : // The interface of a remote probe is unknown, so the fault must cover every one that has an address.
          !matchers.interface || localAddresses.every(({ device }) => device === 'lo' || device === matchers.interface);
      const matches = matchesFlow(traffic, isLocal ? flow : { ...flow, remoteAddress: address });
      if (isOwnerPort && isCovered && matches) return affectsCalls ? 'partial' : 'through';
      if (isLocal && isOwnerPort && !host.container) {
        if (affectsRemoteClients(traffic, flow, address, isRedirected)) return 'around';
        if (isRedirected && !traffic.peers && latestCounters[MATCHING_PROBE_COUNTER]) return 'around';
      }
      return describesOtherListeners(traffic, localPort) ? 'around' : undefined;
    },
  };
}
