import type { Policy } from '../policy/policy.ts';
import { formatDuration } from '../units/duration.ts';
import type { Entry } from './document/entry.ts';
import type { Selector, Template } from './template.ts';

// A run's record holds the template, and DynamoDB stops at 400 KB.
const MAX_TEMPLATE_BYTES = 64_000;
// An SSM command is at most 64 KB, with the document, the hosts and their URLs, and the plan in base64.
const MAX_STEP_BYTES = 20_000;

const jsonBytes = (value: unknown): number => Buffer.byteLength(JSON.stringify(value));

export function checkSize(template: Template, root: Entry, stepEntries: Entry[]): void {
  const bytes = jsonBytes(template);
  if (bytes > MAX_TEMPLATE_BYTES) root.fail('the template comes to more than 64 KB', 'Split it into several.');
  else if (jsonBytes(template.traffic ?? null) > MAX_STEP_BYTES) {
    const remedy = 'Remove requests, shorten their bodies, or give "ca" as a parameter or a path.';
    root.at('traffic').fail('the traffic comes to more than 20 KB, which one SSM command cannot carry', remedy);
  } else if (bytes > MAX_STEP_BYTES) {
    const index = template.steps.findIndex((step) => jsonBytes([template.guards, step]) > MAX_STEP_BYTES);
    const message = 'this step and the guards come to more than 20 KB, which one SSM command cannot carry';
    stepEntries[index]?.fail(
      message,
      'Shorten the arguments or the guards, give "ca" as a parameter or a path, or split the step.',
    );
  }
}

/** The policy's limits on targets, as far as the file alone can tell. `entries` are the selectors' places. */
export function checkTargetLimits(template: Template, entries: Entry[], policy: Policy): void {
  const harmless = template.mode === 'observe' || template.steps.flat().every((fault) => fault.type === 'noop');
  template.targets.forEach((selector, index) => {
    const entry = entries[index];
    if (!entry) return;
    checkProtected(selector, entry, policy);
    if (!harmless) checkAmount(selector, entry, policy);
  });
}

function checkProtected({ app, labels }: Selector, entry: Entry, { protectedTags }: Policy): void {
  for (const [key, value] of Object.entries({ ...labels, ...(app && { app }) })) {
    const guarded = Object.hasOwn(protectedTags, key) ? protectedTags[key] : undefined;
    if (!guarded || (guarded.length > 0 && !guarded.includes(value))) continue;
    const place = key === 'app' && app ? entry.at('app') : entry.at('labels').at(key);
    place.fail(
      `the policy protects hosts whose tag "${key}" has this value`,
      'Choose other hosts, or change protected-tags in squall.yaml.',
    );
  }
}

function checkAmount(selector: Selector, entry: Entry, { limits }: Policy): void {
  const { amount, labels, zone, ids, pods, nodes, expressions } = selector;
  if ('instances' in amount) {
    if (amount.instances <= limits.targetsPerRun) return;
    const remedy = `Use ${limits.targetsPerRun} or fewer, or raise the limit in squall.yaml.`;
    entry
      .at(['instance', 'pods', 'nodes'].find((key) => entry.has(key)) ?? 'ids')
      .fail(`over the policy's limit targets-per-run of ${limits.targetsPerRun}`, remedy);
    return;
  }
  const most = 'percent' in amount ? amount.percent : Math.max(...amount.ramp);
  const wholeService = !(zone ?? ids ?? pods ?? nodes ?? expressions) && Object.keys(labels).length === 0;
  // Only a warning: one host is always allowed, so it depends on the size of the service.
  if (wholeService && most > limits.servicePercent) {
    const message = `over the policy's limit service-percent of ${limits.servicePercent}%, so a run will be refused on all but the smallest service`;
    entry
      .at('percent' in amount ? 'percent' : 'ramp')
      .warn(message, `Use ${limits.servicePercent}% or less, or raise the limit in squall.yaml.`);
  }
}

/** The faults and the rests between them. Ramps, baselines and recovery only add to it. */
export function leastDurationMs({ steps, restMs }: Template): number {
  return steps.reduce((sum, step) => sum + restMs + Math.max(...step.map((fault) => fault.durationMs)), -restMs);
}

export function checkTimeout(template: Template, entry: Entry): void {
  const leastMs = leastDurationMs(template);
  if ((template.schedule?.timeoutMs ?? Number.POSITIVE_INFINITY) > leastMs) return;
  const message = `the faults and rests alone take ${formatDuration(leastMs)}, so no run could finish`;
  entry.fail(message, 'Raise the timeout, or shorten the faults.');
}
