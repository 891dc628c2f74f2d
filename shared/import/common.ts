import { type Draft, type Effect, effect, percentText, type Written } from './draft.ts';
import type { Fields } from './fields.ts';

export const EVERY = { percent: '100%' };

export const atLeast = (count: number): string =>
  `A run that finds fewer than ${count} targets is refused, where the source takes those that there are.`;

/** Squall's own default is both versions. */
export const IPV4_ONLY = { 'ip-version': 4 };

/** I/O faults hit one call in a whole number. This is the nearest such share that is no greater. */
function shareOfCalls(wanted: number, draft: Draft): string {
  const share = Math.floor(10_000 / Math.ceil(100 / wanted)) / 100;
  if (share !== wanted) draft.change(`Squall hits one call in a whole number, so ${wanted}% became ${share}%.`);
  return `${share}%`;
}

/** The FUSE methods that each of Squall's operations covers. */
const OPERATIONS = {
  open: ['open'],
  read: ['read'],
  write: ['write'],
  sync: ['fsync'],
  stat: ['getattr'],
  truncate: ['setattr', 'fallocate'],
  rename: ['rename'],
  delete: ['unlink', 'rmdir'],
};

/** No `methods` means all of them. */
export function ioCalls(fields: Fields, key: string, methods: string[], percent: number, draft: Draft): Written {
  const named = methods.map((method) => method.toLowerCase());
  const operations = named.map((method) => {
    const [operation, covered] =
      Object.entries(OPERATIONS).find(([, all]) => all.includes(method)) ??
      fields.reject(key, `Squall cannot fault ${method}`);
    if (!covered.every((one) => named.includes(one)))
      fields.reject(key, `Squall faults ${covered.join(' and ')} only together; name both`);
    return operation;
  });
  draft.change("Only the named process's system calls are hit, on the files that exist when the fault starts.");
  return {
    operations: named.length > 0 ? [...new Set(operations)] : Object.keys(OPERATIONS),
    percent: shareOfCalls(percent, draft),
    process: draft.variable('io-process', 'words from the command line of the process that uses the files'),
  };
}

export function wholeWords(process: string | undefined, draft: Draft): string | undefined {
  if (process) draft.change(`"${process}" matches only as whole words, where ChaosBlade also takes part of a word.`);
  return process;
}

/** The one JVM that a fault acts on, named under `key` or else by a variable. */
export function jvmProcess(fields: Fields, draft: Draft, key?: string): Written {
  const pid = fields.number('pid');
  const named = key && wholeWords(fields.text(key), draft);
  // A default such as "java" would reach every JVM, where the source reaches one.
  const about = `words from the command line of the JVM${pid ? ` that had the id ${pid}` : ''}, such as its jar`;
  return { process: (!pid && named) || draft.variable('process', about), single: true };
}

export function jvmCpu(cores: number | undefined, draft: Draft): Effect {
  draft.change('The CPU load comes from a process beside the JVM, not from threads inside it.');
  return effect('cpu-stress', { cores });
}

export function jvmHeap(process: Written, draft: Draft): Effect {
  draft.change('The heap is filled once and held, not filled again and again.');
  return effect('jvm-heap-fill', { ...process, percent: '100%' });
}

/** The size is the total, however many workers share it. */
export function oneMemoryWorker(fields: Fields, draft: Draft): void {
  if ((fields.number('workers') ?? 1) > 1) draft.without(fields, ['workers'], 'one process holds all of the memory');
}

export function memoryShare(percent: number, draft: Draft): Effect {
  draft.change(`Memory is taken until ${percent}% is in use, where the source takes ${percent}% on top of what is.`);
  return effect('memory-stress', { percent: percentText(percent) });
}

export function uncorrelated(fields: Fields, draft: Draft): void {
  if (fields.number('correlation')) draft.without(fields, ['correlation'], 'each packet is treated independently');
}

export function reorder(fields: Fields, percentKey: string, latency: string | undefined, draft: Draft): Effect {
  uncorrelated(fields, draft);
  const [asked, gap] = [fields.needNumber(percentKey), fields.number('gap') || 1];
  // netem holds gap - 1 packets back, and then lets each go ahead with the chance that was asked.
  const percent = Number((100 / (gap - 1 + 100 / asked)).toFixed(2));
  if (gap > 1)
    draft.change(`${asked}% with a gap of ${gap} is ${percent}% of all packets, which are chosen at random.`);
  return effect('network-reorder', { percent: percentText(percent), latency });
}

export function scratchFolder(draft: Draft): string {
  return draft.variable('folder', 'a folder on the volume to load', '/var/tmp');
}

export function withArgs(effects: Effect[], more: Written): Effect[] {
  return effects.map((one) => ({ ...one, args: { ...one.args, ...more } }));
}
