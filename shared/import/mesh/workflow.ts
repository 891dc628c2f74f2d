import { type Fields, invalid, refuse } from '../fields.ts';
import { faultKind, placeFault } from './faults.ts';
import { intervalOf } from './schedule.ts';
import type { Context } from './selector.ts';
import { readStatusCheck } from './status-check.ts';

const MOST_NODES = 200;
const MOST_REPEATS = 25;

/** A step cannot repeat, so each start of a Schedule inside a workflow is written out. */
function placeRepeats(schedule: Fields, context: Context, fromMs: number, limitMs: number): number {
  const everyMs =
    intervalOf(schedule.need('schedule')) ||
    schedule.reject('schedule', 'inside a workflow, only an @every interval can be written out as steps');
  const starts = Math.ceil((limitMs - fromMs) / everyMs) - 1;
  if (starts > MOST_REPEATS)
    schedule.reject(
      'schedule',
      `starts more than ${MOST_REPEATS} times before a deadline ends it, and a step cannot repeat`,
    );
  if (starts < 1) schedule.reject('schedule', 'never starts before its deadline');
  const mayOverlap = schedule.choose('concurrencyPolicy', { Forbid: false, Allow: true }, 'Forbid', 'invalid');
  // Steps leave no history of their own, and never start late.
  schedule.skip('historyLimit', 'startingDeadlineSeconds');
  const type = schedule.need('type');
  const spec = schedule.at(faultKind(type).key);
  const { draft } = context;
  draft.note(`The starts of ${schedule.name('schedule')} are written out.`);
  let busyUntilMs = fromMs;
  for (let atMs = fromMs + everyMs; atMs < limitMs; atMs += everyMs) {
    if (atMs < busyUntilMs && !mayOverlap) continue;
    const window = { fromMs: atMs, limitMs, watchMs: everyMs };
    busyUntilMs = placeFault(type, spec, context, window);
  }
  return limitMs;
}

/** Lays a workflow out on the draft's clock. */
export function readWorkflow(spec: Fields, context: Context): void {
  const { draft } = context;
  const templates = new Map<string, Fields>();
  for (const template of spec.each('templates')) {
    if (templates.has(template.need('name'))) template.invalid('name', 'another template has this name');
    templates.set(template.need('name'), template);
  }
  const unreached = new Map(templates);
  let nodes = 0;

  /** Gives the time at which the node ends. `outerMs` is the nearest deadline above it. */
  function place(name: string, fromMs: number, outerMs: number): number {
    const node = templates.get(name) ?? invalid(`the workflow has no template named ${name}`);
    if (++nodes > MOST_NODES) refuse(`the workflow loops, or has more than ${MOST_NODES} nodes`);
    if (fromMs >= outerMs)
      refuse(`a deadline ends the workflow before ${name} starts; remove it or raise the deadline`);
    unreached.delete(name);
    const deadlineMs = node.duration('deadline');
    const limitMs = Math.min(outerMs, fromMs + (deadlineMs ?? Infinity));
    const type = node.need('templateType');
    switch (type) {
      case 'Serial':
        return node.list('children').reduce((atMs, child) => place(child, atMs, limitMs), fromMs);
      case 'Parallel':
        return Math.max(fromMs, ...node.list('children').map((child) => place(child, fromMs, limitMs)));
      case 'Suspend':
        return deadlineMs === undefined ? node.missing('deadline') : limitMs;
      case 'StatusCheck': {
        if (!node.flag('abortWithStatusCheck')) draft.change(`Chaos Mesh goes on when ${name} fails. Squall does not.`);
        const check = node.at('statusCheck');
        const lastsMs = readStatusCheck(check, draft) ?? deadlineMs ?? 0;
        return check.text('mode')?.toLowerCase() === 'continuous' ? Math.min(limitMs, fromMs + lastsMs) : fromMs;
      }
      case 'Task':
        return refuse(`${name} is a Task, which runs a command; Squall never runs an imported one`, 'no-fault');
      case 'Schedule':
        return placeRepeats(node.at('schedule'), context, fromMs, limitMs);
      default: {
        const durationMs = Number.isFinite(limitMs) ? limitMs - fromMs : undefined;
        const endMs = placeFault(type, node.at(faultKind(type).key), context, { fromMs, durationMs, limitMs });
        return deadlineMs === undefined ? endMs : limitMs;
      }
    }
  }

  draft.endMs = place(spec.need('entry'), 0, Infinity);
  for (const [name, template] of unreached) {
    template.skip(...template.keys());
    draft.note(`The workflow never reaches its template ${name}.`);
  }
}
