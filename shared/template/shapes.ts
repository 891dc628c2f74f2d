import { choice, count, DAY, durationBetween, flag, HOUR, SECOND, textUpTo } from '../units/index.ts';
import { checkShape } from './checks.ts';
import { type Field, part, parts, required, value, values } from './document/shape.ts';
import { parallelShape } from './faults.ts';
import { guardShape } from './guards.ts';
import { metricListForm } from './metric-scope.ts';
import { name, templateId } from './names.ts';
import { expiry, scheduleShape } from './schedule.ts';
import { selectorShape } from './targets.ts';
import { trafficShape } from './traffic.ts';
import { triggerShape } from './triggers.ts';

/** Text for people, which may be left blank. */
function prose(maxLength: number, about: string): Field<string | undefined> {
  const field = value(textUpTo(maxLength), about);
  return {
    ...field,
    read: (entry) => (entry.tree.value === null || entry.text === '' ? undefined : field.read(entry)?.trim()),
  };
}

export const notifyShape = {
  'on-failure': parts({ value: name }, 'Channels told of every verdict but passed'),
  'on-success': parts({ value: name }, 'Channels told of a pass'),
};

export const observabilityShape = {
  baseline: value(
    durationBetween(SECOND, 3 * HOUR),
    'The time measured before the first fault; default 5m, or with traffic.requests the shortest that the checks need',
  ),
  metrics: parts(metricListForm, 'Metrics to record: named in squall.yaml, or defined in place'),
  guards: parts({ keys: guardShape }, 'Probes that hosts run several times a second; a trip stops the run at once'),
  assertion: parts({ keys: checkShape }, 'What is healthy, checked all through the run'),
  notify: parts({ keys: notifyShape }, 'Who is told the verdict'),
};

export const rollbackShape = {
  strategy: value(choice(['auto-revert'], { 'auto-revert-on-timeout': 'auto-revert' }), 'Every fault is reverted'),
  'timeout-seconds': value(count(1, 3600), 'Seconds before clean-up is forced; default 60'),
  'revert-timeout': value(durationBetween(SECOND, HOUR), 'The same as timeout-seconds, with a unit'),
  'force-kill': value(flag, 'Whether forced clean-up kills what the fault started; default true'),
  'recover-within': value(durationBetween(SECOND, DAY), 'Every check must hold again by then; default 5m'),
  'post-verify': parts({ keys: checkShape }, 'What must also hold after the revert'),
};

export const templateShape = {
  id: required(value(templateId, "The template's unique name, such as orders-latency")),
  name: prose(200, 'A title for people'),
  description: prose(4000, 'What the experiment should show'),
  owner: prose(200, 'Who answers for it'),
  mode: value(choice(['inject', 'observe']), 'observe runs every step and check, and injects nothing; default inject'),
  vars: part({ named: { special: 'anything' } }, 'Defaults for ${name}; --var name=value overrides them'),
  target: required(parts({ keys: selectorShape }, 'Which hosts, such as { app: orders, instance: 1 }')),
  seed: value(textUpTo(200), 'Fixes the sample of hosts; without it each run draws its own'),
  schedule: part({ keys: scheduleShape }, 'When it runs unattended'),
  triggers: parts({ keys: triggerShape }, 'Deployments and alarms that start it'),
  'exclusive-with': values(templateId, 'Templates that never run at the same time as this one'),
  faults: required(
    parts(
      { anyOf: [{ special: 'fault' }, { keys: parallelShape }] },
      'The steps, each undone and confirmed before the next',
    ),
  ),
  traffic: part(
    { keys: trafficShape },
    'Requests to generate, or a recording to replay, from a host that is not a target',
  ),
  rest: value(durationBetween(0, HOUR), 'The pause between faults, and between ramp steps; default 10s'),
  observability: part({ keys: observabilityShape }, 'What is watched, and who is told'),
  rollback: part({ keys: rollbackShape }, 'How faults are undone, and what recovery means'),
  expires: value(expiry, 'The last day on which it runs'),
};
