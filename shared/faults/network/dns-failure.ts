import * as z from 'zod';
import { choice, complain, Invalid, scalar } from '../../units/index.ts';
import { hostFault, type Measurement, Refusal } from '../fault.ts';
import type { Child, Host, ProcessId } from '../host.ts';
import { sh } from '../shell.ts';
import type { ProxySettings, ProxyState } from './dns/proxy.ts';
import { redirectQueries } from './dns/redirect.ts';
import { findServiceProcesses } from './dns/service.ts';
import { openFirewall, RULES_VANISHED } from './firewall/firewall.ts';
import { isolateSsmApplications } from './firewall/ssm.ts';
import { DNS_NAME, familyOf, flatList, items, targetProcess } from './matchers.ts';
import { findOwner } from './owner.ts';
import { startRole, stateOf } from './role.ts';

const DOMAIN_EXAMPLE = 'a name such as db.internal or *.example.com';

const domain = scalar(DOMAIN_EXAMPLE, (typed) =>
  items(typed).map((item) => {
    if (!DNS_NAME.test(item.replaceAll('*', 'x'))) throw new Invalid('not a domain', `Write ${DOMAIN_EXAMPLE}.`);
    return item.toLowerCase().replace(/\.$/, '');
  }),
);

const address = scalar('an IPv4 or IPv6 address', (typed) =>
  items(typed).map((item) => {
    if (item.includes('/') || !familyOf(item)) throw new Invalid('not an address', 'Write one such as 192.0.2.1.');
    return item;
  }),
);

function nameServers(host: Host): string[] {
  const listed =
    (host.read(host.realPath('/etc/resolv.conf') ?? '') ?? '').match(/(?<=^nameserver\s+)[\da-f.:]+(?=\s|$)/gim) ?? [];
  const servers = [...new Set(listed.filter(familyOf))];
  if (servers.length === 0)
    throw new Refusal('no-match', '/etc/resolv.conf names no server, so there is no DNS to fail.');
  return servers;
}

/** NAT outlives its rule: a socket that stays open would go on sending to the proxy's port. */
function journalNatEntries(host: Host, listeners: ProxyState['listeners']): void {
  for (const { server, udp } of listeners) {
    const entries = ['-f', `ipv${familyOf(server)}`, '-p', 'udp', '--dport', 53, '--reply-port-src', udp];
    host.journal({
      what: `the NAT entries for ${server}`,
      undo: sh`conntrack -D ${entries}`,
      gone: sh`entries=$(conntrack -L ${entries}) && [ -z "$entries" ]`,
    });
  }
}

const SERVICE_REFRESH_INTERVAL_MS = 4000;
const REMEDY =
  'The service must look up one of the domains while the fault runs. Cached answers and pooled connections need no ' +
  'lookup, so run the fault for longer than they last. Lookups through nscd or nss-resolve bypass the fault. ' +
  'If the service neither listens on a port nor keeps a connection open, name it with "target-process".';

/** With `target-process`, the firewall sends only that process's queries to the proxy, so all of them count. */
function measureExposure(
  state: Partial<ProxyState>,
  hasTargetProcess: boolean,
): Pick<Measurement, 'exposure' | 'processes'> {
  const { faulted = 0, attribution: { sampled = 0, fromService = 0, processes = [] } = {} } = state;
  const affected = hasTargetProcess ? faulted : Math.round((faulted * fromService) / Math.max(1, sampled));
  return {
    exposure: { unit: 'queries', affected, eligible: affected, excluded: faulted - affected, remedy: REMEDY },
    processes: processes.length > 0 ? processes : undefined,
  };
}

export const dnsFailure = hostFault({
  type: 'dns-failure',
  family: 'network',
  summary: 'Makes look-ups of some domains fail, or answers them with a wrong address.',
  args: z
    .strictObject({
      domains: flatList(domain, 100).describe(
        'Up to 100 names. "*" stands for any text, and by itself for every name.',
      ),
      error: choice(['servfail', 'nxdomain', 'refused', 'timeout'])
        .optional()
        .describe('How they fail: servfail (the default), nxdomain, refused, or timeout for no answer at all.'),
      address: flatList(address, 8)
        .optional()
        .describe('Up to 8 IPv4 or IPv6 addresses to answer with, in place of an error.'),
      'target-process': targetProcess,
    })
    .superRefine((args, context) => {
      if (args.error && args.address)
        complain(context, 'a look-up cannot both fail and succeed', 'Keep "error" or "address".');
    }),
  disruption: 7,
  claims: ['dns'],
  tools: [
    ['nft', 'iptables'],
    ['nft', 'conntrack'],
  ],
  async setup(
    host,
    { domains, address: addresses, error = addresses ? undefined : 'servfail', 'target-process': words },
  ) {
    if (!host.ownTraffic().cgroups) {
      throw new Refusal(
        'unsupported',
        "Without cgroup v2, Squall cannot tell its own and the SSM Agent's look-ups from the rest.",
      );
    }
    const servers = nameServers(host);
    const owner = await findOwner(host, 'dns', words);
    const preview = servers.map((server) => ({ server, udp: 1, tcp: 1 }));
    const firewall = await openFirewall(host, 'dns', redirectQueries(host, preview, owner?.preview));
    const fate = addresses ? `answered with ${addresses.join(' ')}` : `failed with ${error}`;
    let proxy: Child;
    // A worker stays in the service after the fault has made it lose its connections.
    const service = new Map<number, ProcessId>();
    let refreshedAtMs = 0;
    const refreshServicePids = async (): Promise<number[]> => {
      refreshedAtMs = host.now();
      if (owner) return [...owner.pids];
      for (const process of await findServiceProcesses(host)) service.set(process.pid, process);
      for (const [pid, process] of service) if (!host.status(process)) service.delete(pid);
      return [...service.keys()];
    };
    const servicePids = await refreshServicePids();
    return {
      asked: `queries for ${domains.join(', ')}${words ? ` by "${words}"` : ''} ${fate}`,
      async inject() {
        const settings: ProxySettings = { servers, domains, error, addresses, servicePids };
        proxy = await startRole(host, 'dns-proxy', { input: `${JSON.stringify(settings)}\n` });
        const { listeners } = stateOf(proxy) as ProxyState;
        if (!host.has('nft')) journalNatEntries(host, listeners);
        const sockets = await owner?.isolate();
        const applications = await isolateSsmApplications(host, 'dns', {}, owner);
        await firewall.install(redirectQueries(host, listeners, sockets, applications));
      },
      async verify() {
        if (host.now() - refreshedAtMs > SERVICE_REFRESH_INTERVAL_MS && !proxy.exit()) {
          proxy.tell(JSON.stringify(await refreshServicePids()));
        }
        const state: Partial<ProxyState> = stateOf<ProxyState>(proxy) ?? {};
        const { faulted = 0, passed = 0 } = state;
        const hit = faulted ? `${faulted} ${faulted === 1 ? 'query' : 'queries'} ${fate}` : 'no query matched';
        const seen: Measurement = {
          proven: faulted > 0,
          measured: `${hit}, ${passed} passed on`,
          ...measureExposure(state, owner !== undefined),
        };
        if (proxy.exit()) return { ...seen, vanished: `the DNS proxy ${proxy.exit()}` };
        return { ...seen, vanished: (await firewall.counters()) ? owner?.lost() : RULES_VANISHED };
      },
    };
  },
});
