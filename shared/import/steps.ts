import { isDeepStrictEqual as same } from 'node:util';
import { formatDuration } from '../units/index.ts';
import { type Draft, type Effect, effect, isOneShot, type Placed, type Written } from './draft.ts';
import { refuse } from './fields.ts';

export interface Step {
  effects: Effect[];
  durationMs: number;
}

/** Steps on one set of targets, which is what one template holds. */
export interface Part {
  targets: Written[];
  steps: Step[];
}

const MOST_FAULTS = 200;

const isActive = (fault: Placed, atMs: number): boolean =>
  isOneShot(fault) ? fault.fromMs === atMs : fault.fromMs <= atMs && atMs < fault.toMs;

export function partsOf(draft: Draft): Part[] {
  const { faults } = draft;
  if (faults.length === 0) refuse('it holds no fault', 'no-experiment');
  if (faults.length > MOST_FAULTS) refuse(`it holds more than ${MOST_FAULTS} faults`);
  const instant = faults.find(({ fromMs, toMs }) => toMs <= fromMs);
  if (instant) refuse(`${instant.type} has a duration of 0`);
  const lanes = Map.groupBy(faults, ({ targets }) => faults.find((first) => same(first.targets, targets)));
  const overlaps = faults.some((one) =>
    faults.some((other) => isActive(other, one.fromMs) && !same(one.targets, other.targets)),
  );
  const parts = overlaps ? [...lanes.values()].flatMap((lane) => cut(lane, 0, draft)) : cut(faults, draft.endMs, draft);
  if (parts.length > 1) {
    if (draft.schedule) refuse('it needs several templates, which one schedule cannot start together or in order');
    draft.change(
      overlaps
        ? `The source faults different targets at the same time, and a template has one set, so this became ${parts.length} templates. Start them together; those on one service can only take turns.`
        : `A template selects its targets once, so this became ${parts.length} templates. Run them in order.`,
    );
  }
  explain(parts, draft);
  return parts;
}

/** Cuts the source's clock wherever a fault starts or ends, since a step's faults start and end together. */
function cut(faults: Placed[], endMs: number, draft: Draft): Part[] {
  const times = [...new Set([0, endMs, ...faults.flatMap(({ fromMs, toMs }) => [fromMs, toMs])])];
  times.sort((a, b) => a - b);
  let part: Part = { targets: faults.toSorted((a, b) => a.fromMs - b.fromMs)[0]?.targets ?? [], steps: [] };
  const parts = [part];
  for (const [index, fromMs] of times.slice(0, -1).entries()) {
    const durationMs = (times[index + 1] ?? fromMs) - fromMs;
    const active = faults.filter((one) => isActive(one, fromMs));
    const [first] = active;
    const last = part.steps.at(-1);
    if (!first) {
      if (last?.effects.every((one) => isOneShot(one) || one.type === 'noop')) last.durationMs += durationMs;
      else part.steps.push({ effects: [effect('noop')], durationMs });
      continue;
    }
    for (const { type, args } of active.filter((one) => one.fromMs < fromMs)) {
      if (args.count) refuse(`${type} has a count, which would start again when another fault starts or ends`);
      draft.change(`${type} spans steps, so it is undone and injected again at ${formatDuration(fromMs)}.`);
    }
    // Killed pods cannot be faulted again, so what follows needs a fresh selection.
    if (!same(first.targets, part.targets) || last?.effects.some(({ type }) => type === 'pod-kill')) {
      part = { targets: first.targets, steps: [] };
      parts.push(part);
    }
    part.steps.push({ effects: inOneQueue(active), durationMs });
  }
  return parts;
}

/** A step has one packet queue. A delay's can also duplicate and corrupt, if all three act on the same traffic. */
function inOneQueue(effects: Effect[]): Effect[] {
  const delay = effects.find(({ type }) => type === 'network-latency');
  if (!delay) return effects;
  const trafficOf = ({ args: { latency, jitter, percent, ...traffic } }: Effect): Written => traffic;
  const args = { ...delay.args };
  const rest = effects.filter((one) => {
    const [, key] = /^network-(duplicate|corrupt)$/.exec(one.type) ?? [];
    if (!key || key in args || !same(trafficOf(one), trafficOf(delay))) return true;
    args[key] = one.args.percent;
    return false;
  });
  return rest.length === effects.length ? effects : rest.map((one) => (one === delay ? { ...delay, args } : one));
}

function explain(parts: Part[], draft: Draft): void {
  for (const { targets, steps } of parts) {
    const effects = steps.flatMap((step) => step.effects);
    // The effects of one fault of the source share one list of targets.
    const faults = new Set(effects.flatMap((one) => ('targets' in one ? [one.targets] : [])));
    if (faults.size > 0 && effects.some(({ type }) => type === 'noop')) draft.note('noop stands for a wait.');
    const isSample = targets.some(({ instance, percent = '100%' }) => instance || percent !== '100%');
    if (isSample && faults.size > 1) draft.change('One sample of the targets is drawn, and gets every fault.');
  }
}
