import { Refusal } from '../../fault.ts';
import type { Host } from '../../host.ts';
import type { Traffic } from './redirect.ts';

function namesPort(rule: string, port: number): boolean {
  const ports = /dports? (?:!= )?(\{[^}]*\}|\S+)/.exec(rule)?.[1] ?? '';
  if (ports.startsWith('@')) return true;
  return [...ports.matchAll(/(\d+)(?:[-:](\d+))?/g)].some(
    ([, from, to = from]) => Number(from) <= port && port <= Number(to),
  );
}

/**
 * The line of `nft list ruleset` or `iptables-save` that would treat a diverted connection otherwise than a direct one.
 * A firewall sees the proxy's port, so it could cut off callers that it allows, or let in ones that it forbids.
 */
export function conflictingRule(ruleset: string, { direction, port }: Traffic): string | undefined {
  const inbound = direction === 'inbound';
  const closedByDefault = inbound ? /hook input .*policy drop|^:INPUT DROP/ : /hook output .*policy drop|^:OUTPUT DROP/;
  const verdict = inbound ? /\b(accept|drop|reject)\b/i : /\b(drop|reject)\b/i;
  // A rule that names the other way's interface or chain, as Docker's do, never sees this traffic.
  const elsewhere = inbound ? /\boif|\s-o |^-A (OUTPUT|FORWARD) |\budp\b/ : /\biif|\s-i |^-A (INPUT|FORWARD) |\budp\b/;
  const conflicts = (rule: string): boolean =>
    closedByDefault.test(rule) ||
    (verdict.test(rule) && namesPort(rule, port) && !elsewhere.test(rule.replace(/\{[^}]*\}/g, '')));
  return ruleset
    .split('\n')
    .map((line) => line.trim())
    .find(conflicts);
}

/** Returns the NAT rule that forwards an inbound port elsewhere, as Docker's rule for a published port does. */
export function findForwardingRule(ruleset: string, { direction, port }: Traffic): string | undefined {
  if (direction === 'outbound') return undefined;
  // kube-proxy's rules for pods and Services apply to addresses that are not the host's.
  const isForwarding = (rule: string): boolean =>
    /\b(dnat|redirect)\b/i.test(rule) && !/\budp\b|KUBE-|dports? @/.test(rule) && namesPort(rule, port);
  return ruleset.split('\n').find(isForwarding)?.trim();
}

export async function requireNoConflict(host: Host, traffic: Traffic): Promise<void> {
  const listings = [['nft', 'list', 'ruleset'], ['iptables-save'], ['ip6tables-save']];
  const listed = await Promise.all(
    listings.filter(([tool = '']) => host.has(tool)).map((argv) => host.run(argv, { mayFail: true })),
  );
  const ruleset = listed.map(({ stdout }) => stdout).join('\n');
  const forwardingRule = findForwardingRule(ruleset, traffic);
  if (forwardingRule) {
    throw new Refusal(
      'unsupported',
      `This host forwards port ${traffic.port} ("${forwardingRule}"), so the proxy could not preserve client addresses. ` +
        'Target the container or the port to which it is forwarded.',
    );
  }
  const rule = conflictingRule(ruleset, traffic);
  if (!rule) return;
  throw new Refusal(
    'unsupported',
    `This host's firewall decides who may use port ${traffic.port} ("${rule}"), and a redirect would upset that. ` +
      'Inject the fault at the other end of the connection, with the other direction.',
  );
}
