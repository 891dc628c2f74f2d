import { ioCalls, wholeWords } from '../common.ts';
import { type Draft, type Effect, effect, percentText, timeText, type Written } from '../draft.ts';
import type { Fields } from '../fields.ts';
import type { Actions } from './experiment.ts';

const LARGEST_BLOCK_MIB = 16;

function countCores(flags: Fields, draft: Draft): number | undefined {
  const count = flags.number('cpu-count') || undefined;
  if (!flags.has('cpu-list')) return count;
  const cores = flags.commaList('cpu-list').flatMap((item) => {
    const [, from, to = from] = /^(\d{1,3})(?:-(\d{1,3}))?$/.exec(item) ?? [];
    if (!from || Number(from) > Number(to)) flags.invalid('cpu-list', 'must list cores, such as 0,3 or 1-3');
    return Array.from({ length: Number(to) - Number(from) + 1 }, (_, index) => Number(from) + index);
  });
  draft.change(`As many cores are loaded as ${flags.name('cpu-list')} names, but the kernel chooses which.`);
  return new Set(cores).size;
}

/** A share wins over a reserve, and a reserve over a size. Sizes count in MiB. */
function readAmount(flags: Fields, draft: Draft, keys: string[]): Written | undefined {
  const [key, ...outranked] = keys.filter((one) => flags.has(one));
  if (key === undefined) return undefined;
  if (outranked.length > 0)
    draft.note(`${flags.name(key)} wins over ${flags.skip(...outranked).join(', ')}, as in ChaosBlade.`);
  const amount = flags.needNumber(key);
  if (key === 'reserve') return { percent: '100%', headroom: `${amount}MiB` };
  if (key === 'size') return { size: `${amount}MiB` };
  if (amount > 94) draft.change('Squall stops short of its default headroom, so the share may not be reached.');
  return { percent: `${amount}%` };
}

function memoryLoad(flags: Fields, draft: Draft): Effect {
  if (flags.choose('mode', { ram: false, cache: true }, 'ram', 'invalid'))
    draft.change("The memory is held by a process, not by files in memory as in ChaosBlade's cache mode.");
  draft.without(flags, ['rate'], 'the memory is taken at once');
  draft.without(flags, ['avoid-being-killed'], 'if memory runs out the stressor is killed first');
  const amount = readAmount(flags, draft, ['mem-percent', 'reserve']);
  if (!amount) draft.change('All memory is taken but for the default headroom.');
  return effect('memory-stress', amount ?? { percent: '100%' });
}

function diskBurn(flags: Fields, draft: Draft): Effect {
  const [read, write] = [flags.flag('read'), flags.flag('write')];
  if (!read && !write) flags.missing('read or write');
  const wanted = flags.number('size') ?? 10;
  if (wanted > LARGEST_BLOCK_MIB)
    draft.change(`Blocks of ${wanted}MiB became ${LARGEST_BLOCK_MIB}MiB, the largest there is.`);
  return effect('disk-io-stress', {
    path: flags.text('path') ?? '/',
    mode: read && write ? 'both' : read ? 'read' : 'write',
    workers: Number(read) + Number(write),
    'block-size': `${Math.min(wanted, LARGEST_BLOCK_MIB)}MiB`,
  });
}

function readProcess(flags: Fields, draft: Draft): Written {
  flags.forbid('pid', 'a process id does not carry over; name the process');
  draft.without(flags, ['ignore-not-found'], 'a run that finds no such process is refused');
  const key = ['process', 'process-cmd', 'local-port'].find((one) => flags.has(one)) ?? flags.missing('process');
  const value = flags.need(key);
  if (key === 'local-port') return { port: value };
  if (key === 'process') return { process: wholeWords(value, draft) };
  draft.change(`"${value}" must be the program's whole name, where ChaosBlade also takes part of it.`);
  return { program: value };
}

export function podIo(flags: Fields, draft: Draft): Effect {
  if (flags.flag('random')) flags.reject('random', 'Squall gives one error, not a random one');
  if (flags.has('delay') && flags.has('errno')) flags.reject('errno', 'a delay and an error cannot share a step');
  flags.need('method');
  const calls = {
    path: flags.need('path'),
    ...ioCalls(flags, 'method', flags.commaList('method'), flags.number('percent') || 100, draft),
  };
  return flags.has('errno')
    ? effect('io-error', { errno: flags.needNumber('errno'), ...calls })
    : effect('io-delay', { delay: timeText(flags.needNumber('delay')), ...calls });
}

export const HOST_ACTIONS: Actions = {
  'cpu fullload': (flags, draft) => {
    const load = flags.number('cpu-percent');
    const isShare = load !== undefined && load < 100;
    if (isShare)
      draft.change(`The CPU is topped up to ${load}% at the start, where ChaosBlade keeps adjusting its load.`);
    return effect('cpu-stress', {
      cores: countCores(flags, draft),
      load: percentText(load),
      'top-up': isShare || undefined,
    });
  },
  'mem load': memoryLoad,
  'disk burn': diskBurn,
  'disk fill': (flags, draft) => {
    draft.without(flags, ['retain-handle'], 'deleting the file frees the space');
    const amount = readAmount(flags, draft, ['percent', 'reserve', 'size']) ?? flags.missing('size');
    return effect('disk-fill', { path: flags.text('path') ?? '/', ...amount });
  },
  'process kill': (flags, draft) =>
    effect('process-kill', { ...readProcess(flags, draft), signal: flags.text('signal') ?? 'KILL' }),
  'process stop': (flags, draft) => effect('process-pause', readProcess(flags, draft)),
  'systemd stop': (flags) => effect('service-stop', { unit: flags.need('service') }),
};
