import { findFault } from '../faults/catalogue.ts';
import { podAddresses } from '../kubernetes/peers.ts';
import type { Uses } from '../ports/services.ts';
import type { FaultUse, Template } from '../template/template.ts';
import { refused } from './outcomes.ts';
import type { Outcome } from './run.ts';

interface PeerSelector {
  app?: string;
  labels?: Record<string, string>;
  zone?: string;
  cluster?: string;
}

const PEER_ARGS = ['peers', 'exclude-peers'];
/** The addresses travel in the plan, which has to fit in an SSM document. */
const MOST_PEERS = 500;

function peersOf(use: FaultUse, name: string): (string | PeerSelector)[] {
  return [use.args[name] ?? []].flat() as (string | PeerSelector)[];
}

export function databasesOf(spec: Template): string[] {
  const uses = spec.steps.flat().filter(({ type }) => findFault(type)?.family === 'database');
  return [...new Set(uses.map(({ args }) => String(args['target-db'])))].sort();
}

async function addressesOf({ fleet }: Uses<'fleet'>, { app, labels, zone }: PeerSelector): Promise<string[]> {
  const tags = Object.entries({ ...labels, ...(app === undefined ? {} : { app }) });
  const hosts = await fleet.running(Object.fromEntries(tags.map(([key, value]) => [key, [String(value)]])));
  return hosts.flatMap((host) => ((zone === undefined || host.zone === zone) && host.address) || []);
}

/** Fills in what only the control plane knows: the addresses of peers that are selected, and where a database is. */
export async function resolveArgs(
  s: Uses<'fleet' | 'kubernetes' | 'policy'>,
  use: FaultUse,
): Promise<FaultUse | Outcome> {
  const args = { ...use.args };
  for (const name of PEER_ARGS.filter((one) => one in args)) {
    const addresses: string[] = [];
    for (const peer of peersOf(use, name)) {
      const found = typeof peer === 'object' ? await (peer.cluster ? podAddresses : addressesOf)(s, peer) : [peer];
      if (!Array.isArray(found)) return found;
      // With no peers left a fault would hit all traffic, and with no exclusion what was meant to be spared.
      if (found.length === 0)
        return refused('no-peers', `In ${name} of ${use.type}, no running host or pod matches ${JSON.stringify(peer)}`);
      addresses.push(...found);
    }
    args[name] = [...new Set(addresses)];
    if (addresses.length > MOST_PEERS) {
      return refused(
        'too-many-peers',
        `${name} of ${use.type} comes to ${addresses.length} addresses; at most ${MOST_PEERS}. Use a CIDR`,
      );
    }
  }
  if (findFault(use.type)?.family === 'database') {
    const name = args['target-db'];
    if (typeof name !== 'string' || !Object.hasOwn(s.policy.databases, name)) {
      return refused(
        'unknown-database',
        `The policy lists no database ${JSON.stringify(name)}. Listing it in squall.yaml opts it in`,
      );
    }
    args['target-db'] = { name, ...s.policy.databases[name] };
  }
  return { ...use, args };
}
