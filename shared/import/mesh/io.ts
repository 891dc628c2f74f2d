import { posix } from 'node:path';
import { ioCalls } from '../common.ts';
import { type Draft, type Effect, effect, timeText, type Written } from '../draft.ts';
import type { Fields } from '../fields.ts';

function readPath(spec: Fields): Written {
  const volume = spec.need('volumePath');
  const path = spec.text('path')?.replace(/\/\*\*(\/\*)?$/, '') ?? volume;
  if (/[*?[]/.test(path)) spec.reject('path', 'Squall takes one file or a whole folder, not a pattern');
  if (!posix.normalize(`${path}/`).startsWith(posix.normalize(`${volume}/`)))
    spec.reject('path', 'is outside volumePath, so it matches nothing');
  // With no pattern Chaos Mesh hits that one name, even if it is a folder's.
  return { path, recursive: path === spec.text('path') ? false : undefined };
}

export function ioChaos(spec: Fields, draft: Draft): Effect[] {
  const { type, args } = spec.chooseFault('action', {
    latency: () => effect('io-delay', { delay: timeText(spec.duration('delay') ?? spec.missing('delay')) }),
    fault: () => effect('io-error', { errno: spec.needNumber('errno') }),
  })();
  const calls = ioCalls(spec, 'methods', spec.list('methods'), spec.number('percent') ?? 100, draft);
  return [effect(type, { ...args, ...readPath(spec), ...calls })];
}
