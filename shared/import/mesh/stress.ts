import { SECOND } from '../../units/index.ts';
import { memoryShare, oneMemoryWorker, scratchFolder } from '../common.ts';
import { type Draft, type Effect, effect, percentText } from '../draft.ts';
import type { Fields } from '../fields.ts';

/** stress-ng's options are read like any other setting, and never passed on. */
function readOptions(fields: Fields): Fields {
  const options = fields
    .list('options')
    .join(' ')
    .split(/(?<!\S)(?=--)/);
  const pairs = options.filter(Boolean).map((option) => {
    const [, name, value] = /^--([\w-]+)(?:[ =](\S+))?$/.exec(option.trim()) ?? [];
    return name ? [name, value ?? 'true'] : fields.reject('options', `${JSON.stringify(option)} is not a long option`);
  });
  return fields.adopt('options', Object.fromEntries(pairs), `${fields.name('options')} --`);
}

export function cpu(fields: Fields, draft: Draft, workers: number): Effect[] {
  const options = readOptions(fields);
  const load = fields.number('load');
  const cores = (options.number('cpu') ?? workers) || undefined;
  if (cores) draft.note('Each CPU worker is one core. A target with fewer cores refuses the fault.');
  const effects = [effect('cpu-stress', { cores, load: percentText(options.number('cpu-load') ?? load) })];
  if (options.has('hdd')) {
    draft.change('The option --hdd became disk-io-stress, which writes past the page cache.');
    effects.push(
      effect('disk-io-stress', { path: scratchFolder(draft), mode: 'write', workers: options.number('hdd') }),
    );
  }
  const longestMs = options.duration('timeout', SECOND) || undefined;
  return effects.map((one) => ({ ...one, longestMs }));
}

/** Chaos Mesh counts M in thousands, where Squall counts it in 1024s. */
export function sizeText(fields: Fields, key: string): string {
  const [, amount, prefix, binary] = /^(\d{1,15}(?:\.\d+)?) ?(?:([kmgt])(i)?)?b?$/i.exec(fields.need(key)) ?? [];
  if (!amount) fields.invalid(key, 'must be a size such as 256MB');
  return `${amount}${prefix?.toUpperCase() ?? ''}${binary ? 'i' : ''}B`;
}

export function memory(fields: Fields, draft: Draft): Effect {
  oneMemoryWorker(fields, draft);
  if (fields.text('oomScoreAdj') !== '0')
    draft.without(fields, ['oomScoreAdj'], 'if memory runs out the stressor is killed first, never the application');
  const [, percent] = /^(\d+(?:\.\d+)?)%$/.exec(fields.need('size')) ?? [];
  return percent ? memoryShare(Number(percent), draft) : effect('memory-stress', { size: sizeText(fields, 'size') });
}

export function stressChaos(spec: Fields, draft: Draft): Effect[] {
  spec.forbid('stressngStressors', 'Squall does not pass text on to stress-ng; use stressors');
  const stressors = spec.at('stressors');
  const workersOf = (key: string): number => {
    if (!stressors.has(key)) return 0;
    const stressor = stressors.at(key);
    const workers = stressor.needNumber('workers');
    if (workers > 0) return workers;
    stressor.skip(...stressor.keys());
    draft.note(`With 0 workers, Chaos Mesh does not start ${stressors.name(key)}.`);
    return 0;
  };
  const [cpuWorkers, memoryWorkers] = [workersOf('cpu'), workersOf('memory')];
  return [
    ...(cpuWorkers ? cpu(stressors.at('cpu'), draft, cpuWorkers) : []),
    ...(memoryWorkers ? [memory(stressors.at('memory'), draft)] : []),
  ];
}
