import { IPV4_ONLY, reorder } from '../common.ts';
import { type Draft, type Effect, effect, percentText, timeText } from '../draft.ts';
import { type Fields, invalid, refuse } from '../fields.ts';
import type { Actions } from './experiment.ts';

/** A fault that ChaosBlade makes with tc, which acts on the packets that leave. */
function shaped(read: Actions[string]): Actions[string] {
  return (flags, draft) => {
    draft.without(flags, ['force'], "Squall never replaces someone else's tc rules");
    // Without it ChaosBlade also lists the far ends of an excluded port's connections, which that port covers.
    flags.skip('ignore-peer-port');
    if (flags.has('local-port') && flags.has('remote-port'))
      flags.reject(
        'remote-port',
        'ChaosBlade hits either port, and Squall only both at once; write a command for each',
      );
    draft.note('ChaosBlade acts on the packets that leave, so the direction is out.');
    const { type, args } = read(flags, draft);
    // Its filters match only IPv4.
    const isFiltered = ['local-port', 'remote-port', 'protocol'].some((key) => flags.has(key));
    return effect(type, {
      ...args,
      direction: 'out',
      'local-port': flags.text('local-port'),
      'remote-port': flags.text('remote-port'),
      'exclude-port': flags.text('exclude-port'),
      protocol: flags.text('protocol'),
      peers: flags.commaList('destination-ip'),
      'exclude-peers': flags.commaList('exclude-ip'),
      ...(isFiltered && IPV4_ONLY),
      interface: flags.need('interface'),
    });
  };
}

const share = (type: string): Actions[string] =>
  shaped((flags) => effect(type, { percent: percentText(flags.needNumber('percent')) }));

/** With no direction ChaosBlade puts the same rule on both ways, and one address of a peer matches on only one. */
function dropDirection(flags: Fields, draft: Draft): string {
  if (flags.has('network-traffic')) return flags.choose('network-traffic', { in: 'in', out: 'out' });
  if (flags.has('source-ip') === flags.has('destination-ip'))
    refuse(`source and destination swap with the direction; set ${flags.name('network-traffic')} to in or out`);
  const direction = flags.has('source-ip') ? 'in' : 'out';
  draft.note(`The address is taken for another host's, so the direction is ${direction}.`);
  return direction;
}

function drop(flags: Fields, draft: Draft): Effect {
  flags.forbid('string-pattern', 'Squall does not look inside packets');
  if (!['source-ip', 'destination-ip', 'source-port', 'destination-port'].some((key) => flags.has(key)))
    invalid('network drop needs an address or a port');
  const direction = dropDirection(flags, draft);
  const [near, far] = direction === 'in' ? ['destination', 'source'] : ['source', 'destination'];
  const [local, remote] = [flags.text(`${near}-port`), flags.text(`${far}-port`)];
  if (!local && !remote) draft.note('ChaosBlade drops only TCP and UDP, which is what the range of all ports says.');
  return effect('network-partition', {
    direction,
    peers: flags.commaList(`${far}-ip`),
    port: local || remote ? undefined : '1-65535',
    'local-port': local,
    'remote-port': remote,
    ...IPV4_ONLY,
  });
}

export const NETWORK_ACTIONS: Actions = {
  'network delay': shaped((flags) =>
    effect('network-latency', {
      latency: timeText(flags.needNumber('time')),
      jitter: timeText(flags.number('offset')),
    }),
  ),
  'network loss': share('network-loss'),
  'network duplicate': share('network-duplicate'),
  'network corrupt': share('network-corrupt'),
  'network reorder': shaped((flags, draft) => reorder(flags, 'percent', timeText(flags.number('time') ?? 10), draft)),
  'network drop': drop,
  'network dns': (flags, draft) => {
    if (flags.need('domain').includes('*')) flags.reject('domain', 'Squall would read * as any text');
    draft.change('DNS queries get the address, where ChaosBlade edits /etc/hosts.');
    return effect('dns-failure', { domains: flags.commaList('domain'), address: flags.need('ip') });
  },
  'network dns_down': () => effect('dns-failure', { domains: ['*'], error: 'timeout' }),
};
