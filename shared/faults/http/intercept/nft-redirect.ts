import { PROBE_SOURCE_PORTS } from '../../../protocol/probes.ts';
import type { Host } from '../../host.ts';
import { nftables } from '../../network/firewall/nftables.ts';
import { cgroups, render } from '../../network/firewall/terms.ts';
import { sh } from '../../shell.ts';
import { AWS_LINK_RANGES, PROXY_MARK, REPLY_MARK, type Redirect, type RedirectPlan } from './redirect.ts';

// A connection that was open before tracking began looks new too, and diverting it would reset it.
const OPENING = 'tcp flags & (syn | ack) == syn';
const FAMILIES = ['ip', 'ip6'] as const;

export async function nftRedirect(host: Host, plan: RedirectPlan): Promise<Redirect> {
  const { direction, port, proxyPort } = plan;
  const inbound = direction === 'inbound';
  const divertRule = `tcp dport ${port} ${OPENING} ${inbound ? 'fib daddr type local' : ''} goto divert`;
  const diverted = `tcp dport ${proxyPort} ct status dnat ct original proto-dst ${port}`;
  const fromProxy = `meta mark & ${PROXY_MARK} == ${PROXY_MARK}`;
  const fromProbe = `tcp sport ${PROBE_SOURCE_PORTS.join('-')}`;
  const inboundChains = `chain arriving {
      type nat hook prerouting priority -110
      ${divertRule}
    }
    chain replies {
      type route hook output priority -150
      meta l4proto tcp ct direction reply ct status dnat ct original proto-dst ${proxyPort} meta mark set meta mark | ${REPLY_MARK}
    }`;
  const declarations = `chain divert {}
    chain guard {
      type filter hook input priority -10
      ${diverted} accept
      tcp dport ${proxyPort} ${OPENING} reject with tcp reset
    }
    chain leaving {
      type nat hook output priority -110
      ${inbound ? `${fromProxy} tcp dport ${proxyPort} dnat to :${port}` : ''}
      ${fromProxy} accept
      ${inbound ? `${fromProbe} ${divertRule}` : plan.exemptsProbePorts ? `${fromProbe} accept` : ''}
      ${FAMILIES.map((ip) => `${ip} daddr ${AWS_LINK_RANGES[ip]} accept`).join('\n')}
      ${render(cgroups(host, plan.exemptCgroups), 'nft')
        .map((rule) => `${rule} accept`)
        .join('\n')}
      ${divertRule}
    }
    ${inbound ? inboundChains : ''}`;
  const ruleset = { chains: {}, hooks: {}, declarations };
  const table = await nftables(host, plan.purpose, ruleset);
  const name = `squall_${plan.purpose}_${host.stepName.replace(/\W/g, '_')}`;
  const chain = ['inet', name, 'divert'];
  const flush = ['nft', 'flush', 'chain', ...chain];
  return {
    guard: () => table.install(ruleset),
    async divert() {
      host.journal({
        what: `the redirect of port ${port}`,
        undo: sh`${flush}`,
        gone: sh`if rules=$(nft list chain ${chain}); then case $rules in *l4proto*) false ;; esac
          else tables=$(nft list tables) && case $tables in *${name}*) false ;; esac; fi`,
      });
      await host.run([
        'nft',
        `add rule ${chain.join(' ')} meta l4proto tcp ${inbound ? 'dnat' : 'redirect'} to :${proxyPort}`,
      ]);
    },
    async stopDiverting() {
      await host.run(flush);
    },
    isInPlace: async () =>
      (await host.run(['nft', 'list', 'chain', ...chain], { mayFail: true })).stdout.includes('l4proto'),
  };
}
