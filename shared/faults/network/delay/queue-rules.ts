import type { Host } from '../../host.ts';
import type { Treatment } from '../firewall/select.ts';
import { counter, device, goto, RETURN, type Rule, type Ruleset, setMark, term } from '../firewall/terms.ts';
import type { Traffic } from '../traffic.ts';
import { COMPAT_CHAIN, type DelayConfig, DUPLICATE_MARK, REPLACEABLE_MARK } from './protocol.ts';

const FIRST_QUEUE_NUMBER = 20_000;
const QUEUE_PAIR_COUNT = 5003;
const IS_DUPLICATE = term(`meta mark ${DUPLICATE_MARK}`, `-m mark --mark ${DUPLICATE_MARK}`);
/** DNS is excepted, because its queries are independent of each other. */
const OPENS_UDP_FLOW = term(
  'udp dport != 53 ct status & confirmed == 0',
  '-p udp ! --dport 53 -m conntrack ! --ctstatus CONFIRMED',
);
/** A duplicate of such a packet passes the output hook again with the same connection tracking entry. */
const IS_UNTRANSLATED_TCP = term(
  'tcp flags & syn == 0 ct status & dnat == 0',
  '-p tcp --tcp-flags SYN NONE -m conntrack ! --ctstate DNAT',
);
/** The size of the only range in the initial user namespace's `uid_map`. */
const ALL_USER_IDS = '4294967295';
const FIND_RANDOM_NAT = `{ iptables-save; ip6tables-save; nft list ruleset; } 2>/dev/null |
  grep -qE -- '--random|--mode random .*-j KUBE|(masquerade|snat|dnat).*random|numgen .*map'`;

/** An even number, far from the low numbers that other programs use. */
export function getQueueNumber({ stepName }: Host): number {
  const hash = [...stepName].reduce((sum, character) => (31 * sum + character.charCodeAt(0)) % QUEUE_PAIR_COUNT, 0);
  return FIRST_QUEUE_NUMBER + 2 * hash;
}

/**
 * The kernel confirms a flow's connection tracking entry only after the queue. Until then each packet is translated
 * separately, so NAT with a random port or backend would split a UDP flow.
 */
async function hasRandomNat(host: Host): Promise<boolean> {
  return (await host.run(['sh', '-c', FIND_RANDOM_NAT], { mayFail: true })).code === 0;
}

/**
 * `bypass` accepts packets while no process has bound the queue. An accepted packet skips the rest of its iptables
 * table, so the rules go at the end of `security`, where they cannot override the host's firewall.
 */
export async function buildQueueTreatment(
  host: Host,
  { interfaces }: Traffic,
  { queueNumber, compatTable }: DelayConfig,
): Promise<Treatment & Pick<Ruleset, 'table'>> {
  const enqueue = term(`queue num ${queueNumber} bypass`, `-j NFQUEUE --queue-num ${queueNumber} --queue-bypass`);
  const skipping: Rule[] = (await hasRandomNat(host)) ? [[OPENS_UDP_FLOW, goto('skip')]] : [];
  const isRootless = host.read('/proc/self/uid_map')?.includes(ALL_USER_IDS) === false;
  // On lo, a duplicate keeps its mark and would skip the delay of the input hook.
  const marking = interfaces
    .filter((name) => isRootless && name !== 'lo')
    .map((name) => [device('o', name), IS_UNTRANSLATED_TCP, setMark('meta', REPLACEABLE_MARK, true)]);
  return {
    table: 'security',
    chains: {
      skip: [[counter('skipped')]],
      hit: [
        [IS_DUPLICATE, RETURN],
        [counter('matched')],
        ...skipping,
        ...marking,
        [compatTable ? goto(COMPAT_CHAIN) : enqueue],
      ],
      ...(compatTable && { [COMPAT_CHAIN]: [] }),
    },
  };
}

/** Whether the host uses nft, on a kernel that lacks its queue statement. */
export async function lacksNftQueue(host: Host): Promise<boolean> {
  const preview = 'table inet squall_preview { chain preview { queue num 0 bypass; }; }';
  return host.has('nft') && (await host.run(['nft', '--check', preview], { mayFail: true })).code !== 0;
}
