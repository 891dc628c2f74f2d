import type { Host } from '../../host.ts';
import type { Direction, PortRange } from '../matchers.ts';
import type { Sockets } from '../owner.ts';
import type { Peer, Traffic } from '../traffic.ts';
import {
  addProbeCounters,
  countLocalProbes,
  includesLocalProbes,
  markLocalProbes,
  matchUncoveredAddresses,
  selectLocalProbes,
} from './probes.ts';
import { lifelines, OWN_CONNECTION, ownSockets, rememberOwnConnections } from './spare.ts';
import { matchSsmApplications, NO_SSM_APPLICATIONS } from './ssm.ts';
import {
  addresses,
  cgroups,
  counter,
  device,
  type End,
  family,
  goto,
  ports,
  protocol,
  type Rule,
  type Ruleset,
  term,
  thenDo,
} from './terms.ts';

/** What becomes of the packets on the fault's interfaces. */
export interface Treatment extends Pick<Ruleset, 'reroute' | 'declarations'> {
  /** `hit` takes the packets that match, and `miss`, if there is one, all others. */
  chains: { hit: Rule[]; miss?: Rule[] } & Ruleset['chains'];
  /** In place of the traffic's own. */
  directions?: Direction[];
}

const ENDS: Record<Direction, { local: End; remote: End }> = {
  in: { local: 'd', remote: 's' },
  out: { local: 's', remote: 'd' },
};
const ICMP: Rule[] = [[term('meta l4proto icmp', '-p icmp', 4)], [term('meta l4proto ipv6-icmp', '-p ipv6-icmp', 6)]];

export function socketsOf(host: Host, owner: Sockets, local: End): Rule[] {
  const byPort = ['tcp', 'udp'].flatMap((name) => {
    const numbers = new Set(owner.ports.filter((one) => one.protocol === name).map(({ port }) => port));
    const ranges = [...numbers].map((port): PortRange => [port, port]);
    return ports([local], ranges, [name]);
  });
  return [...cgroups(host, owner.cgroups), ...byPort];
}

function peersAt(end: End, peers: Peer[]): Rule[] {
  return [...new Set(peers.map(({ port }) => port))].flatMap((port) => {
    const hosts = addresses(
      end,
      peers.flatMap((peer) => (peer.port === port ? peer.address : [])),
    );
    return port ? ports([end], [[port, port]]).flatMap((onPort) => thenDo(hosts, ...onPort)) : hosts;
  });
}

/** A packet must meet one alternative of each. */
function conditions(host: Host, { matchers, peers }: Traffic, direction: Direction, owner?: Sockets): Rule[][] {
  const { local, remote } = ENDS[direction];
  const { port, 'local-port': localPort, 'remote-port': remotePort, 'ip-version': version } = matchers;
  return [
    version && [[family(version === '4' ? 4 : 6)]],
    matchers.protocol && (matchers.protocol === 'icmp' ? ICMP : [[protocol(matchers.protocol)]]),
    port && ports([local, remote], port),
    localPort && ports([local], localPort),
    remotePort && ports([remote], remotePort),
    peers && peersAt(remote, peers),
    owner && socketsOf(host, owner, local),
  ].filter((one) => one !== undefined);
}

/** Leads the traffic to its treatment, past everything that is spared. */
export function selectTraffic(
  host: Host,
  traffic: Traffic,
  treatment: Treatment,
  owner?: Sockets,
  applications = NO_SSM_APPLICATIONS,
): Ruleset {
  const chains: Ruleset['chains'] = { miss: [] };
  for (const [name, rules] of Object.entries(treatment.chains)) chains[name] = addProbeCounters(traffic, rules);
  const hooks: Ruleset['hooks'] = { output: 'output' };
  const output = [
    ...rememberOwnConnections(host, applications),
    ...markLocalProbes(host, traffic),
    ...countLocalProbes(host, traffic),
  ];
  const entries = { input: [] as Rule[], output, forward: [] as Rule[] };
  const miss = goto('miss');
  const dnsCaches = cgroups(host, host.ownTraffic().dnsCacheCgroups ?? []);
  if (dnsCaches.length > 0) chains.exempt = [[counter('exempt')], [miss]];
  for (const direction of treatment.directions ?? traffic.directions) {
    /** Adds the chain `name`, which leads the packets of `selected` to the chain `target`. */
    const addMatcherChains = (name: string, selected: Traffic, target: string, exclusions: Rule[] = []): void => {
      let next = target;
      for (const [index, alternatives] of conditions(host, selected, direction, owner).entries()) {
        chains[`${name}${index}`] = [...thenDo(alternatives, goto(next)), [miss]];
        next = `${name}${index}`;
      }
      const spared = [
        ...exclusions,
        ...lifelines(direction),
        ...peersAt(ENDS[direction].remote, selected.excludedPeers ?? []),
        ...ports(['s', 'd'], selected.matchers['exclude-port'] ?? []),
      ];
      chains[name] = [...thenDo(spared, miss), [goto(next)]];
    };
    addMatcherChains(`${direction}_any`, traffic, 'hit');
    if (dnsCaches.length > 0) addMatcherChains(`${direction}_dns`, traffic, 'exempt');
    if (includesLocalProbes(host, traffic)) {
      const anyPeer = { ...traffic, peers: undefined, excludedPeers: undefined };
      addMatcherChains(`${direction}_lo`, anyPeer, 'hit', matchUncoveredAddresses(traffic, direction));
      entries[`${direction}put`].push(...selectLocalProbes(traffic, direction, `${direction}_lo`));
    }
    chains[`${direction}_own`] = [
      ...thenDo(dnsCaches, goto(`${direction}_dns`)),
      ...thenDo(matchSsmApplications(host, applications, ENDS[direction].remote), goto(`${direction}_any`)),
      ...thenDo([[OWN_CONNECTION], ...ownSockets(host, ENDS[direction].remote)], miss),
      [goto(`${direction}_any`)],
    ];
    const matchDevices = (names: string[]): Rule[] =>
      names.map((name) => [device(direction === 'in' ? 'i' : 'o', name)]);
    entries[`${direction}put`].push(...thenDo(matchDevices(traffic.interfaces), goto(`${direction}_own`)));
    hooks[`${direction}put`] = `${direction}put`;
    // What the host forwards for its containers crosses the same interface, but belongs to none of its processes.
    if (owner) continue;
    entries.forward.push(...thenDo(matchDevices(traffic.forwardingInterfaces), goto(`${direction}_any`)));
    hooks.forward = 'forward';
  }
  for (const hook of Object.keys(hooks) as (keyof typeof hooks)[]) chains[hook] = entries[hook];
  return { ...treatment, chains, hooks };
}
