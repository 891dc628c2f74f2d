import { choice } from '../../units/index.ts';
import { hostFault } from '../fault.ts';
import { DISCARD, prepareDropping } from './dropping.ts';
import { FIREWALL_TOOLS } from './firewall/firewall.ts';
import { counter, protocol, RETURN, type Rule, term } from './firewall/terms.ts';
import { withMatchers } from './matchers.ts';

const REJECT: Rule[] = [
  // The refusals themselves must get through.
  [term('tcp flags & rst == rst', '-p tcp --tcp-flags RST RST'), RETURN],
  [term('icmp type destination-unreachable', '-p icmp --icmp-type 3', 4), RETURN],
  [term('icmpv6 type destination-unreachable', '-p ipv6-icmp --icmpv6-type 1', 6), RETURN],
  [counter('matched')],
  [counter('dropped')],
  [protocol('tcp'), term('reject with tcp reset', '-j REJECT --reject-with tcp-reset')],
  [term('reject', '-j REJECT')],
];

export const networkPartition = hostFault({
  type: 'network-partition',
  family: 'network',
  summary: 'Cuts the host off from its peers, so that connections hang or are reset.',
  args: withMatchers(
    {
      mode: choice(['drop', 'reset'], { reject: 'reset' })
        .prefault('drop')
        .describe('drop loses every packet. reset answers TCP with a reset, and the rest with "port unreachable".'),
    },
    'both',
  ),
  disruption: 8,
  claims: ['partition'],
  tools: FIREWALL_TOOLS,
  setup(host, { mode, ...matchers }) {
    const verb = mode === 'drop' ? 'dropped' : 'refused';
    const hit = mode === 'drop' ? [[counter('matched')], ...DISCARD] : REJECT;
    const asked = `100% of packets ${verb}`;
    return prepareDropping(host, matchers, { purpose: 'cut', verb, asked, treatment: { chains: { hit } } });
  },
});
