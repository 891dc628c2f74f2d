import { checkProblems } from '../checks/feasible.ts';
import { findGuardsOnFaultedPorts, findGuardTimingProblems } from '../checks/guard-problems.ts';
import type { Policy } from '../policy/policy.ts';
import { replayMetrics } from '../traffic/experiment/metrics.ts';
import { isGenerated } from '../traffic/experiment/protocol.ts';
import { isWriteRequest } from '../traffic/experiment/request-spec.ts';
import { MINUTE, SECOND } from '../units/index.ts';
import { readCheck } from './checks.ts';
import type { Entry } from './document/entry.ts';
import { defined, type Fields, readFields } from './document/shape.ts';
import { checkOneHolder, readStep } from './faults.ts';
import { readGuard } from './guards.ts';
import { checkPlaces } from './kubernetes.ts';
import { checkSize, checkTargetLimits, checkTimeout } from './limits.ts';
import { MetricScope } from './metric-scope.ts';
import { name, unknownName } from './names.ts';
import { readSchedule } from './schedule.ts';
import { notifyShape, observabilityShape, rollbackShape, templateShape } from './shapes.ts';
import { readSelector } from './targets.ts';
import type { Check, Template } from './template.ts';
import { readTraffic } from './traffic.ts';
import { addDefaultAssertion, getDefaultBaselineMs } from './traffic-defaults.ts';
import { readTrigger } from './triggers.ts';

const MAX_ITEMS = 50;

/** Reads one document. The result is meaningful only if nothing was reported. */
export function readTemplate(root: Entry, policy: Policy | undefined): Template {
  const fields = readFields(root, templateShape);
  const observability = readFields(fields.observability, observabilityShape);
  const rollback = readFields(fields.rollback, rollbackShape);
  const traffic = readTraffic(fields.traffic);
  for (const list of [root.at('target'), root.at('faults')]) {
    if (list.present && list.items().length === 0) list.fail('at least one is required', 'Add one.');
  }

  const targets = readEach(fields.target, readSelector);
  const metrics = new MetricScope(policy, traffic && replayMetrics(traffic));
  const places = new Map<Check, Entry>();
  const readChecks = (entries: Entry[]): Check[] =>
    readEach(entries, (entry) => {
      const errorsBefore = entry.errorCount;
      const check = readCheck(entry, metrics, targets);
      if (check && entry.errorCount === errorsBefore) places.set(check, entry);
      return check;
    });
  const errorsBefore = root.errorCount;
  readEach(observability.metrics, (entry) => metrics.list(entry));
  const metricsAreSound = root.errorCount === errorsBefore;
  const assertions = readChecks(observability.assertion);
  const postVerify = readChecks(rollback['post-verify']);
  const errorCountBeforeGuards = root.errorCount;
  const guards = readEach(observability.guards, readGuard, 10);
  const guardsAreValid = root.errorCount === errorCountBeforeGuards;

  const template = defined<Template>({
    id: fields.id ?? '',
    name: fields.name,
    description: fields.description,
    owner: fields.owner,
    mode: fields.mode ?? 'inject',
    targets,
    ...readSchedule(fields.schedule),
    triggers: readEach(fields.triggers, readTrigger),
    exclusiveWith: [...new Set(fields['exclusive-with'])],
    steps: readEach(fields.faults, (entry) => readStep(entry, policy)),
    traffic,
    restMs: fields.rest ?? 10 * SECOND,
    baselineMs: observability.baseline ?? 5 * MINUTE,
    metrics: [...metrics.used.values()],
    guards,
    assertions,
    notify: readNotify(observability.notify, policy),
    rollback: { ...readRollback(fields.rollback, rollback), postVerify },
    expiresAt: fields.expires,
    seed: fields.seed,
  });

  if (isGenerated(traffic)) {
    addDefaultAssertion(template, traffic);
    template.baselineMs = observability.baseline ?? getDefaultBaselineMs(template, traffic);
  }

  checkOneHolder(template, fields.target);
  checkPlaces(template, fields.target, policy);
  if (policy) checkTargetLimits(template, fields.target, policy);
  const durationsAreKnown =
    template.steps.length > 0 &&
    template.steps.every((step) => step.length > 0 && step.every((fault) => fault.durationMs > 0));
  if (durationsAreKnown) checkTimeout(template, fields.schedule.at('timeout'));
  if (durationsAreKnown && metricsAreSound) checkFeasible(template, places);
  if (durationsAreKnown && guardsAreValid) checkGuards(template, observability.guards);
  if (template.mode === 'observe' && guardsAreValid) checkObserveWrites(template, observability.guards, fields.traffic);
  checkSize(template, root, fields.faults);
  return template;
}

function checkGuards(template: Template, guardEntries: Entry[]): void {
  const problems = [...findGuardTimingProblems(template), ...findGuardsOnFaultedPorts(template)];
  for (const { index, severity, message, remedy } of problems) {
    guardEntries[index]?.[severity === 'error' ? 'fail' : 'warn'](message, remedy);
  }
}

function checkObserveWrites({ guards, traffic }: Template, guardEntries: Entry[], trafficEntry: Entry): void {
  const message = 'observe mode sends no write requests';
  guards.forEach((guard, index) => {
    if (guard.kind === 'http' && isWriteRequest(guard)) guardEntries[index]?.fail(message, 'Use GET, HEAD or OPTIONS.');
  });
  if (isGenerated(traffic) && traffic.allowWrites && traffic.requests.every(isWriteRequest)) {
    trafficEntry.at('requests').fail(`${message}, and every request is one`, 'Add a GET request.');
  }
}

function readEach<T>(entries: Entry[], read: (entry: Entry) => T | undefined, most = MAX_ITEMS): T[] {
  entries[most]?.fail(`the list holds more than ${most}`, 'Remove some, or split the template.');
  return entries
    .slice(0, most)
    .map(read)
    .filter((one) => one !== undefined);
}

function readNotify(entries: Entry[], policy: Policy | undefined): Template['notify'] {
  const lists = entries.map((entry) => readFields(entry, notifyShape));
  const readChannel = (entry: Entry): string | undefined => {
    const channel = entry.parse(name);
    if (channel === undefined || (policy && Object.hasOwn(policy.channels, channel))) return channel;
    if (policy) return unknownName(entry, 'channel', Object.keys(policy.channels), 'under "channels" in squall.yaml');
    entry.warn(
      'the channel was not checked, since no squall.yaml was found',
      'Define it under "channels" in squall.yaml.',
    );
    return channel;
  };
  const channels = (key: keyof typeof notifyShape): string[] => [
    ...new Set(
      readEach(
        lists.flatMap((list) => list[key]),
        readChannel,
      ),
    ),
  ];
  return { onFailure: channels('on-failure'), onSuccess: channels('on-success') };
}

function readRollback(entry: Entry, fields: Fields<typeof rollbackShape>): Omit<Template['rollback'], 'postVerify'> {
  const inSeconds = fields['timeout-seconds'] && fields['timeout-seconds'] * SECOND;
  const timeoutMs = fields['revert-timeout'] ?? inSeconds ?? MINUTE;
  if (inSeconds && inSeconds !== timeoutMs)
    entry.at('revert-timeout').fail('timeout-seconds gives the same setting another value', 'Keep one of the two.');
  return {
    timeoutMs,
    forceKill: fields['force-kill'] ?? true,
    recoverWithinMs: fields['recover-within'] ?? 5 * MINUTE,
  };
}

/** Judges the checks that were read cleanly and whose metric is known. */
function checkFeasible(template: Template, places: Map<Check, Entry>): void {
  const known = (check: Check): boolean =>
    places.has(check) && (check.kind === 'alarm' || template.metrics.some((metric) => metric.name === check.metric));
  const lists = {
    assertions: template.assertions.filter(known),
    postVerify: template.rollback.postVerify.filter(known),
  };
  const spec = {
    ...template,
    assertions: lists.assertions,
    rollback: { ...template.rollback, postVerify: lists.postVerify },
  };
  for (const { list, index, message, remedy, isWarning } of checkProblems(spec)) {
    const check = lists[list][index];
    if (check) places.get(check)?.[isWarning ? 'warn' : 'fail'](message, remedy);
  }
}
