import { IPV4_ONLY, scratchFolder, withArgs } from '../common.ts';
import { type Draft, type Effect, effect, type Written } from '../draft.ts';
import type { Fields } from '../fields.ts';
import { JVM_ACTIONS, type JvmAction, jvmActions } from './jvm.ts';
import { bandwidth, DIRECTIONS, delay, share } from './network.ts';
import { cpu, memory, sizeText } from './stress.ts';

type Action = (fields: Fields, draft: Draft) => Effect[];

function traffic(fields: Fields, direction = 'out'): Written {
  const protocol = fields.text('ip-protocol');
  const isFiltered = ['hostname', 'ip-protocol', 'source-port', 'egress-port'].some((key) => fields.has(key));
  return {
    direction,
    ...(isFiltered && IPV4_ONLY),
    peers: [...fields.commaList('ip-address'), ...fields.commaList('hostname')],
    protocol: protocol === 'all' ? undefined : protocol,
    'local-port': fields.text('source-port'),
    'remote-port': fields.text('egress-port'),
    interface: fields.text('device'),
  };
}

const shareOf =
  (kind: string): Action =>
  (fields, draft) =>
    withArgs([share(kind, fields, 'percent', draft)], traffic(fields));

/** chaosd names a file, and Squall a folder for a file of its own. */
function folder(fields: Fields, draft: Draft): string {
  const path = fields.text('path');
  if (path) draft.change(`Squall uses a file of its own, so the folder must be on the volume of ${path}.`);
  return scratchFolder(draft);
}

const payload =
  (mode: string): Action =>
  (fields, draft) => {
    draft.without(fields, ['size'], 'the load lasts for the duration');
    return [
      effect('disk-io-stress', {
        path: folder(fields, draft),
        mode,
        workers: fields.number('payload-process-num') || 1,
      }),
    ];
  };

const jvm =
  (action: JvmAction): Action =>
  (fields, draft) => [jvmActions(fields, draft)[action]()];

const ACTIONS: Record<string, Action> = {
  'stress-cpu': (fields, draft) => cpu(fields, draft, fields.number('workers') || 1),
  'stress-mem': (fields, draft) => [memory(fields, draft)],
  'disk-fill': (fields, draft) => {
    if (!fields.choose('fill-by-fallocate', { true: true, false: false }, 'true', 'invalid'))
      draft.without(fields, ['fill-by-fallocate'], 'the space is reserved at once, with no load from writing');
    return [effect('disk-fill', { path: folder(fields, draft), size: sizeText(fields, 'size') })];
  },
  'disk-read-payload': payload('read'),
  'disk-write-payload': payload('write'),
  'network-delay': (fields, draft) => withArgs([delay(fields, draft)], traffic(fields)),
  'network-loss': shareOf('loss'),
  'network-corrupt': shareOf('corrupt'),
  'network-duplicate': shareOf('duplicate'),
  'network-bandwidth': (fields, draft) => withArgs([bandwidth(fields, draft)], traffic(fields)),
  'network-partition': (fields) => [
    effect('network-partition', { ...traffic(fields, fields.choose('direction', DIRECTIONS)), ...IPV4_ONLY }),
  ],
  'network-down': (fields, draft) => {
    draft.change('The interface stays up and drops its packets, but for those of Squall and the SSM Agent.');
    const down = effect('network-partition', { direction: 'both', interface: fields.need('device') });
    return [{ ...down, longestMs: fields.duration('duration', 1000) }];
  },
  'network-dns': (fields) => [
    effect('dns-failure', { domains: [fields.need('dns-domain-name')], address: fields.need('dns-ip') }),
  ],
  process: (fields) => {
    fields.forbid('recoverCmd', 'Squall never runs an imported command');
    if (/^\d+$/.test(fields.need('process')))
      fields.reject('process', 'a process id does not carry over; name the process');
    const program = fields.need('process');
    const signal = fields.number('signal') ?? 9;
    return [signal === 19 ? effect('process-pause', { program }) : effect('process-kill', { program, signal })];
  },
  ...Object.fromEntries(JVM_ACTIONS.map((name) => [`jvm-${name}`, jvm(name)])),
};

export function machineChaos(spec: Fields, draft: Draft): Effect[] {
  spec.skip('uid');
  return spec.chooseFault('action', ACTIONS)(spec.at(spec.need('action')), draft);
}
