import type { Uses } from '../ports/services.ts';
import { errorText } from '../run/attempt.ts';
import { faultWindows } from '../run/history.ts';
import type { Metric, Template } from '../template/template.ts';
import { DAY } from '../units/duration.ts';
import type { Past } from './baseline.ts';
import { armCheck } from './limits.ts';
import { readOrUnknown } from './observe.ts';
import {
  type Exclusions,
  enoughRecent,
  HISTORY_DAYS,
  ordinaryPoints,
  plannedSpan,
  readClosures,
  readEarlierDays,
  recentCount,
  recentPoints,
  todaySpan,
} from './past.ts';
import { finalUntil, withMissing } from './periods.ts';
import { unpublished } from './published.ts';
import type { ArmedCheck, ArmedChecks, Samples, Scope } from './result.ts';
import { samplesOf } from './samples.ts';
import { metricsOf } from './sources.ts';
import { cannotSee, findObstacle, type Hindrance, hindranceOf, lookBack, type Obstacle } from './steady.ts';

const CALENDAR_PATIENCE_MS = 60_000;

type Arming = { armed: ArmedChecks; samples: Samples } | Hindrance;

/** The baseline: shows that every check can see and holds, and fixes its limits for the run. */
export async function armChecks(
  s: Uses<'metrics' | 'policy' | 'kubernetes' | 'calendars'>,
  spec: Template,
  scope: Scope,
  waitingSince: number,
): Promise<Arming> {
  const checks = [...spec.assertions, ...spec.rollback.postVerify];
  const seen = await lookBack(s, spec, scope);
  const yieldTo = (obstacle: Obstacle): Hindrance =>
    hindranceOf(obstacle, spec, seen.now - waitingSince, 'before any fault');
  const armAll = (pasts: Map<string, Past>): ArmedChecks => {
    const arm = (list: keyof ArmedChecks, among: Template['assertions']): ArmedCheck[] =>
      among.map((check) => armCheck(check, list, check.kind === 'baseline' ? pasts.get(check.metric) : undefined));
    return { assertions: arm('assertions', spec.assertions), postVerify: arm('postVerify', spec.rollback.postVerify) };
  };

  // First without the past, which takes many reads and is of no use to a run that cannot start.
  const obstacle = checks.length > 0 ? findObstacle(spec, armAll(new Map()), seen) : undefined;
  if (obstacle) return yieldTo(obstacle);
  const doubts = await Promise.all(metricsOf(spec, checks).map((metric) => unpublished(s, metric, scope)));
  const doubt = doubts.find(Boolean);
  if (doubt) return yieldTo(cannotSee('no-data', doubt, 0));
  const pasts = await readPasts(s, spec, scope, waitingSince);
  if (!(pasts instanceof Map)) return yieldTo(pasts);
  const armed = armAll(pasts);
  const unhealthy = pasts.size > 0 ? findObstacle(spec, armed, seen) : undefined;
  if (unhealthy) return yieldTo(unhealthy);
  return { armed, samples: samplesOf(seen, [...armed.assertions, ...armed.postVerify]) };
}

async function readPasts(
  s: Uses<'metrics' | 'policy' | 'calendars'>,
  spec: Template,
  scope: Scope,
  waitingSince: number,
): Promise<Map<string, Past> | Obstacle> {
  const relative = [...spec.assertions, ...spec.rollback.postVerify].filter((check) => check.kind === 'baseline');
  const pasts = new Map<string, Past>();
  if (relative.length === 0) return pasts;
  const now = s.clock.now();
  const apps = [...new Set(scope.targets.map((target) => target.app))];
  const blackouts = [...s.policy.blackouts, ...spec.blackouts];
  const history = { from: now - (HISTORY_DAYS + 1) * DAY, to: now };
  const closures = await readClosures(s.calendars, blackouts, history).catch(errorText);
  if (typeof closures === 'string') return cannotSee('no-data', closures, CALENDAR_PATIENCE_MS);
  const exclusions = { blackouts, closures, experiments: await faultWindows(s, apps, history.from, now) };
  const metrics = metricsOf(spec, relative);
  for (const metric of metrics) {
    const past = await readToday(s, spec, metric, exclusions, waitingSince);
    if ('outcome' in past) return past;
    pasts.set(metric.name, past);
  }
  for (const metric of metrics) {
    const days = await readEarlierDays(s.metrics, metric, plannedSpan(spec, now), exclusions);
    pasts.get(metric.name)?.days.push(...days);
  }
  return pasts;
}

async function readToday(
  s: Uses<'metrics'>,
  spec: Template,
  metric: Metric,
  exclusions: Exclusions,
  waitingSince: number,
): Promise<Past | Obstacle> {
  const { name, periodMs } = metric;
  const now = s.clock.now();
  const span = todaySpan(spec, periodMs, finalUntil(metric, now));
  const wanted = recentCount(spec, periodMs);
  const patienceMs = (wanted + 1) * periodMs + metric.lagMs;
  const [reading = { unknown: 'no answer' }] = await readOrUnknown(s.metrics, [metric], span);
  if ('unknown' in reading) return cannotSee('no-data', `${name} could not be read: ${reading.unknown}`, patienceMs);
  const today = ordinaryPoints(withMissing(metric, reading.points, span), periodMs, exclusions);
  const recent = recentPoints(spec, periodMs, today, span.to);
  const waitedOut = now >= waitingSince + patienceMs;
  if (recent.length === wanted || (waitedOut && enoughRecent(recent))) return { periodMs, recent, today, days: [] };
  return cannotSee('no-data', `${name} has only ${recent.length} of the ${wanted} points of a baseline`, patienceMs);
}
