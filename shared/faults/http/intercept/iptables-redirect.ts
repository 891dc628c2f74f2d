import { PROBE_SOURCE_PORTS } from '../../../protocol/probes.ts';
import { Refusal } from '../../fault.ts';
import type { Host } from '../../host.ts';
import { sh } from '../../shell.ts';
import { AWS_LINK_RANGES, PROXY_MARK, REPLY_MARK, type Redirect, type RedirectPlan } from './redirect.ts';

interface Rule {
  tool: string;
  table: 'nat' | 'filter' | 'mangle';
  /** Distinguishes two rules of one layer and chain. */
  name?: string;
  chain: string;
  layer: 'guard' | 'divert';
  spec: string;
}

function rulesFor(
  tool: string,
  { direction, port, proxyPort, exemptCgroups, exemptsProbePorts }: RedirectPlan,
): Rule[] {
  const rule = (layer: Rule['layer'], chain: string, spec: string): Rule => {
    return { tool, layer, chain, table: chain === 'INPUT' ? 'filter' : 'nat', spec: `-p tcp --syn ${spec}` };
  };
  const proxyMark = `--mark ${PROXY_MARK}/${PROXY_MARK}`;
  const probePorts = `--sport ${PROBE_SOURCE_PORTS.join(':')}`;
  // Exemptions are part of the one rule, because a rule that returned would skip the host's own rules too.
  const others = [
    `! -d ${AWS_LINK_RANGES[tool === 'iptables' ? 'ip' : 'ip6']} -m mark ! ${proxyMark}`,
    ...exemptCgroups.map((path) => `-m cgroup ! --path ${path}`),
  ].join(' ');
  const closeProxyPort = `--dport ${proxyPort} -m conntrack ! --ctorigdstport ${port} -j REJECT --reject-with tcp-reset`;
  if (direction === 'outbound') {
    const ports = `${exemptsProbePorts ? `! ${probePorts} ` : ''}--dport ${port}`;
    return [
      rule('guard', 'INPUT', closeProxyPort),
      rule('divert', 'OUTPUT', `${ports} ${others} -j REDIRECT --to-ports ${proxyPort}`),
    ];
  }
  const toLocal = `--dport ${port} -m addrtype --dst-type LOCAL -j DNAT --to-destination :${proxyPort}`;
  const replies = `-p tcp -m conntrack --ctstate DNAT --ctorigdstport ${proxyPort} --ctdir REPLY`;
  return [
    rule('guard', 'INPUT', closeProxyPort),
    rule('guard', 'OUTPUT', `--dport ${proxyPort} -m mark ${proxyMark} -j DNAT --to-destination :${port}`),
    { tool, layer: 'guard', chain: 'OUTPUT', table: 'mangle', spec: `${replies} -j MARK --or-mark ${REPLY_MARK}` },
    rule('divert', 'PREROUTING', toLocal),
    { ...rule('divert', 'OUTPUT', `${probePorts} -m mark ! ${proxyMark} ${toLocal}`), name: 'probes' },
    rule('divert', 'OUTPUT', `${others} ${toLocal}`),
  ];
}

export async function iptablesRedirect(host: Host, plan: RedirectPlan): Promise<Redirect> {
  const tools = host.read('/proc/net/if_inet6') === undefined ? ['iptables'] : ['iptables', 'ip6tables'];
  for (const tool of tools) {
    if (!host.has(tool)) throw new Refusal('missing-tool', `This host has IPv6 but no ${tool}. Install it, or nft.`);
    const { code, stderr } = await host.run([tool, '-w', '-t', 'nat', '-S', 'OUTPUT'], { mayFail: true });
    if (code !== 0) throw new Refusal('unsupported', `This host's ${tool} has no nat table: ${stderr.trim()}`);
  }
  const rules = tools.flatMap((tool) => rulesFor(tool, plan));
  const tag = ({ layer, chain, name = chain }: Rule): string =>
    `squall_${plan.purpose}_${host.stepName}_${layer}_${name}`.replace(/\W/g, '_');
  const command = (verb: string, rule: Rule): string[] => {
    const { tool, table, chain, spec } = rule;
    return [tool, '-w', '-t', table, verb, chain, '-m', 'comment', '--comment', tag(rule), ...spec.split(' ')];
  };
  const layer = (name: Rule['layer']): Rule[] => rules.filter((rule) => rule.layer === name);
  const add = async (name: Rule['layer']): Promise<void> => {
    for (const rule of layer(name)) {
      const { tool, table, chain } = rule;
      host.journal({
        what: `${tool} rule ${tag(rule)}`,
        undo: sh`${command('-D', rule)}`,
        gone: sh`rules=$(${tool} -w -t ${table} -S ${chain}) && case $rules in *${tag(rule)}*) false ;; esac`,
      });
      await host.run(command('-I', rule));
    }
  };
  return {
    guard: () => add('guard'),
    divert: () => add('divert'),
    async stopDiverting() {
      for (const rule of layer('divert')) await host.run(command('-D', rule));
    },
    async isInPlace() {
      const listed = rules.map(({ tool, table, chain }) => host.run([tool, '-w', '-t', table, '-S', chain]));
      return (await Promise.all(listed)).every(({ stdout }, at) => stdout.includes(tag(rules[at] as Rule)));
    },
  };
}
