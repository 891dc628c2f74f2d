import { COLLECTION_STYLE, type Document, dump, SCALAR_STYLE, type Visitor, visit } from 'js-yaml';
import { formatDuration } from '../units/index.ts';
import { type Draft, PLACEHOLDER, type Written } from './draft.ts';
import { isMap } from './fields.ts';
import { spellMarks, templateText, variablesIn } from './marks.ts';
import type { Part, Step } from './steps.ts';

const UNSEEN = /[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}\uFFFD-\uFFFF]/gu;
const LONGEST_LINE = 600;
const MIN_PROBE_INTERVAL_MS = 50;

const spellOut = (text: string): string =>
  text.replace(UNSEEN, (found) =>
    found.replace(/[\s\S]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`),
  );

/** Text that cannot leave its line, in a comment or on a terminal. */
export function oneLine(text: string): string {
  const spelled = spellMarks(text);
  return spellOut(spelled.length > LONGEST_LINE ? `${spelled.slice(0, LONGEST_LINE)}...` : spelled);
}

function pruned(value: unknown): unknown {
  if (Array.isArray(value)) return value.length > 0 ? value.map(pruned) : undefined;
  if (!isMap(value)) return value;
  const entries = Object.entries(value).flatMap(([key, child]) => {
    const kept = pruned(child);
    return kept === undefined ? [] : [[key, kept]];
  });
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

function writeStep({ effects, durationMs }: Step): Written | undefined {
  const faults = effects.map(({ type, args }) => ({ type, args: { ...args, duration: formatDuration(durationMs) } }));
  return faults.length > 1 ? { parallel: faults } : faults[0];
}

/** Shortens the interval of a guard that could not trip within the shortest fault, which validation would reject. */
function writeGuards(draft: Draft, steps: Step[]): Written[] {
  const faultSteps = steps.filter(({ effects }) => effects.some(({ type }) => type !== 'noop'));
  const stepMs = Math.min(...faultSteps.map(({ durationMs }) => durationMs));
  return draft.guards.map(({ http, status, everyMs, timeoutMs, failures }) => {
    const canTrip = failures * everyMs <= stepMs;
    const every = formatDuration(
      canTrip ? everyMs : Math.max(MIN_PROBE_INTERVAL_MS, Math.floor(stepMs / 2 / failures)),
    );
    if (!canTrip) draft.change(`The status check is probed every ${every}, so that it can fail within the fault.`);
    return { http, status, every, timeout: formatDuration(timeoutMs), failures };
  });
}

function writeChecks(draft: Draft, steps: Step[]): Written {
  if (draft.guards.length + draft.alarms.size > 0)
    return { guards: writeGuards(draft, steps), assertion: [...draft.alarms].map((alarm) => ({ alarm })) };
  const about = 'a URL that answers while the service is healthy; the source has no check';
  return { guards: [{ http: draft.variable('health-url', about, `http://${PLACEHOLDER}.invalid/health`) }] };
}

function toYaml(template: unknown): string {
  const style: Visitor = (node, { isKey }) => {
    if (node.kind === 'sequence' && node.items.every(({ kind }) => kind === 'scalar'))
      node.style = COLLECTION_STYLE.FLOW;
    if (node.kind !== 'scalar') return;
    node.value = isKey ? spellMarks(node.value) : templateText(node.value);
    if (!/^[\w/][\w./%-]*$/.test(node.value)) node.style = SCALAR_STYLE.DOUBLE_QUOTED;
  };
  const transform = (documents: Document[]): void => visit(documents, style);
  const text = dump(template, { noRefs: true, lineWidth: -1, quoteStyle: 'double', transform });
  // Only quoted text can hold such characters, and there the escape means the same.
  return text.split('\n').map(spellOut).join('\n');
}

/** A template under comments that say where it came from, what to set and what changed. */
export function render(draft: Draft, { targets, steps }: Part, id: string, origin: string): string {
  const body = {
    target: targets.length === 1 ? targets[0] : targets,
    schedule: draft.schedule,
    rest: steps.length > 1 ? '0s' : undefined,
    faults: steps.map(writeStep),
    observability: writeChecks(draft, steps),
  };
  const prose = {
    name: draft.name && draft.name !== id ? draft.name.slice(0, 200) : undefined,
    description: draft.description?.slice(0, 4000),
    mode: draft.observeOnly ? 'observe' : undefined,
  };
  const used = new Set(variablesIn(JSON.stringify([prose, body])));
  const variables = [...draft.variables].filter(([name]) => used.has(name));
  const vars = Object.fromEntries(variables.map(([name, { value }]) => [name, value]));
  const comments = [
    `Imported from ${origin}`,
    ...variables.map(([name, { about }]) => `Set ${name}: ${about}.`),
    ...[...draft.changes].map((text) => `Changed: ${text}`),
    ...[...draft.notes].map((text) => `Note: ${text}`),
  ];
  return comments.map((text) => `# ${oneLine(text)}\n`).join('') + toYaml(pruned({ id, ...prose, vars, ...body }));
}
