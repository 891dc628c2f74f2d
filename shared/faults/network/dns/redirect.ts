import type { Host } from '../../host.ts';
import { socketsOf } from '../firewall/select.ts';
import { ownSockets } from '../firewall/spare.ts';
import { matchSsmApplications, NO_SSM_APPLICATIONS } from '../firewall/ssm.ts';
import { counter, goto, RETURN, type Rule, type Ruleset, term, thenDo } from '../firewall/terms.ts';
import type { Sockets } from '../owner.ts';
import type { ProxyState } from './proxy.ts';

/**
 * Leads queries to the proxy. nft rewrites each packet and tracks nothing, so sockets that are already open are
 * covered, and none stays bound to the proxy afterwards. iptables has only NAT for this.
 */
export function redirectQueries(
  host: Host,
  listeners: ProxyState['listeners'],
  owner?: Sockets,
  applications = NO_SSM_APPLICATIONS,
): Ruleset {
  const queries: Rule[] = [];
  const answers: Rule[] = [];
  for (const { server, ...ports } of listeners) {
    const [ip, loopback, version] = server.includes(':') ? ['ip6', '::1', 6 as const] : ['ip', '127.0.0.1', 4 as const];
    for (const [name, port] of Object.entries(ports)) {
      queries.push([
        term(`${ip} daddr ${server} ${name} dport 53`, `-d ${server} -p ${name} --dport 53`, version),
        counter('matched'),
        term(`notrack ${ip} daddr set ${loopback} ${name} dport set ${port}`, `-j REDIRECT --to-ports ${port}`),
      ]);
      const restore = `notrack ${ip} saddr set ${server} ${name} sport set 53 return`;
      answers.push([{ nft: `${ip} saddr ${loopback} ${name} sport ${port} ${restore}` }]);
    }
  }
  const chosen = owner ? socketsOf(host, owner, 's') : [[]];
  const output = [
    ...answers,
    ...thenDo(matchSsmApplications(host, applications, 'd'), goto('queries')),
    ...thenDo(ownSockets(host, 'd'), RETURN),
    ...thenDo(chosen, goto('queries')),
  ];
  return { chains: { queries, output }, hooks: { output: 'output' }, reroute: 'early', table: 'nat' };
}
