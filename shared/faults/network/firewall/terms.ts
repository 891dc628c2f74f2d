import type { Host } from '../../host.ts';
import { familyOf, formatPorts, type PortRange } from '../matchers.ts';

/** One match or action in both syntaxes. A rule is left out where one of its terms has no text, or another family. */
export interface Term {
  nft?: string;
  iptables?: string;
  family?: 4 | 6;
  counterName?: string;
}

export type Rule = Term[];
export type End = 's' | 'd';

export interface Ruleset {
  /** Each after the chains that it leads to. */
  chains: Record<string, Rule[]>;
  /** The chain that each hook starts in. */
  hooks: Partial<Record<'input' | 'output' | 'forward', string>>;
  /** nft routes outgoing packets again when they were rewritten: `early` before tracking and NAT, `late` after. */
  reroute?: 'early' | 'late';
  /** For iptables, which otherwise uses `filter`. */
  table?: 'nat' | 'security';
  /** Sets that the rules need, for nft. */
  declarations?: string;
}

/** Rules of the fault's own, so that deleting them is the whole undo and nobody else's are touched. */
export interface Firewall {
  /** Journals, installs and reads back. */
  install(ruleset: Ruleset): Promise<void>;
  /** Packets by counter, or undefined when something else has deleted the rules. */
  counters(): Promise<Record<string, number> | undefined>;
}

/** Stands for the start of the fault's own names in iptables, whose chains and lists are shared by all. */
export const OWN = '{own}';

export const term = (nft: string, iptables: string, family?: 4 | 6): Term => ({ nft, iptables, family });

export const RETURN = term('return', '-j RETURN');
export const goto = (chain: string): Term => term(`goto ${chain}`, `-g ${OWN}${chain}`);
export const counter = (name: string): Term => ({
  ...term(`counter name "${name}"`, `-m comment --comment count:${name}`),
  counterName: name,
});
export const family = (version: 4 | 6): Term => term(`meta nfproto ipv${version}`, '', version);
export const protocol = (name: string): Term => term(`meta l4proto ${name}`, `-p ${name}`);
export const device = (side: 'i' | 'o', name: string): Term => term(`${side}ifname "${name}"`, `-${side} ${name}`);

export function chance(percent: number): Term {
  return term(
    `numgen random mod 1000000 < ${Math.min(999_999, Math.round(percent * 10_000))}`,
    `-m statistic --mode random --probability ${(percent / 100).toFixed(6)}`,
  );
}

/** Sets or clears one bit, and keeps the others. */
export function setMark(holder: 'meta' | 'ct', bit: number, on: boolean): Term {
  return term(
    `${holder} mark set ${holder} mark ${on ? `| ${bit}` : `& ${~bit >>> 0}`}`,
    `-j ${holder === 'ct' ? 'CONNMARK' : 'MARK'} --set-xmark ${on ? bit : 0}/${bit}`,
  );
}

function batches<T>(all: T[], size: number): T[][] {
  return Array.from({ length: Math.ceil(all.length / size) }, (_, at) => all.slice(at * size, (at + 1) * size));
}

// The functions below give alternatives, because iptables takes only so much in one rule.

export function addresses(end: End, peers: string[]): Rule[] {
  return ([4, 6] as const).flatMap((version) => {
    const own = peers.filter((peer) => familyOf(peer) === version);
    const header = version === 4 ? 'ip' : 'ip6';
    return batches(own, 20).map((some) => [term(`${header} ${end}addr { ${some} }`, `-${end} ${some}`, version)]);
  });
}

export function ports(ends: End[], ranges: PortRange[], protocols = ['tcp', 'udp']): Rule[] {
  const one = (name: string, end: End, some: PortRange[]): Rule => [
    term(
      `${name} ${end}port { ${formatPorts(some)} }`,
      `-p ${name} -m multiport --${end}ports ${formatPorts(some, ':')}`,
    ),
  ];
  return protocols.flatMap((name) => ends.flatMap((end) => batches(ranges, 7).map((some) => one(name, end, some))));
}

/** How far below the true root a cgroup namespace may lie. */
const HIDDEN_LEVELS = 8;

export function cgroups(host: Host, paths: string[]): Rule[] {
  const { mount } = host.ownTraffic();
  // nft looks a cgroup up under /sys/fs/cgroup, and older kernels count its level from outside a cgroup namespace.
  const under = mount.endsWith('/unified') ? 'unified/' : '';
  const levels = host.read(`${mount}/cgroup.type`) === undefined ? 1 : 1 + HIDDEN_LEVELS;
  return paths.flatMap((path) => [
    [{ iptables: `-m cgroup --path ${path}` }],
    ...Array.from({ length: levels }, (_, hidden) => [
      { nft: `socket cgroupv2 level ${path.split('/').length + hidden} "${under}${path}"` },
    ]),
  ]);
}

export const thenDo = (alternatives: Rule[], ...actions: Term[]): Rule[] =>
  alternatives.map((rule) => [...rule, ...actions]);

/** The rules that this syntax can state, as text. */
export function render(rules: Rule[], syntax: 'nft' | 'iptables', version?: 4 | 6): string[] {
  const applies = (one: Term): boolean =>
    one[syntax] !== undefined && (!version || (one.family ?? version) === version);
  return rules.filter((rule) => rule.every(applies)).map((rule) => rule.map((one) => one[syntax]).join(' '));
}
