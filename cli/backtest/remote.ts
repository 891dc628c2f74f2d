import { changeCalendars } from '../../shared/aws/calendars.ts';
import { awsMetrics } from '../../shared/aws/metrics.ts';
import type { History } from '../../shared/checks/backtest.ts';
import { readClosures } from '../../shared/checks/past.ts';
import { ceilTo, finalUntil, withMissing } from '../../shared/checks/periods.ts';
import type { Span } from '../../shared/checks/result.ts';
import type { Policy } from '../../shared/policy/policy.ts';
import type { RunSummary } from '../../shared/run/run.ts';
import type { Blackout, Metric, Template } from '../../shared/template/template.ts';
import { DAY, HOUR, MINUTE } from '../../shared/units/duration.ts';
import { awsSettings } from '../aws-settings.ts';
import { connect } from '../connect.ts';
import { CliError, messageOf } from '../errors.ts';
import { eachItem } from '../pages.ts';
import type { TimeSpan } from '../time-span.ts';

const MAX_RUNS = 5000;

function isUndeployed(error: unknown): boolean {
  return error instanceof CliError && error.code === 'no-deployment';
}

/** A template that defines its own metrics can be tried before Squall is deployed. */
export async function deployedPolicy(needed: boolean): Promise<Policy | undefined> {
  try {
    return await (await connect()).call('policy', {});
  } catch (error) {
    if (!needed || isUndeployed(error)) return undefined;
    throw error;
  }
}

/** A little less than CloudWatch keeps at this period. */
function keptMs(periodMs: number): number {
  if (periodMs < MINUTE) return 2.5 * HOUR;
  if (periodMs % HOUR === 0) return 450 * DAY;
  return periodMs % (5 * MINUTE) === 0 ? 62 * DAY : 14 * DAY;
}

/** A counter of requests may have no points: the windows are then inconclusive, as runs would be. */
export function readHistories(checked: Metric[], counters: Metric[], asked: TimeSpan): Promise<History[]> {
  const port = awsMetrics(awsSettings());
  const now = Date.now();
  return Promise.all(
    [...checked, ...counters].map(async (metric): Promise<History> => {
      const { name, periodMs } = metric;
      const to = Math.min(asked.to ?? now, finalUntil(metric, now));
      const usual = Math.min(14 * DAY, keptMs(periodMs));
      // Some of the time before --from is read too, for the first windows' baselines.
      const wanted = Math.min(to - usual, (asked.from ?? to) - usual / 14);
      const from = ceilTo(
        metric.source.kind === 'promql' ? wanted : Math.max(wanted, now - keptMs(periodMs)),
        periodMs,
      );
      const [reading = { points: [] }] = await port.read([metric], from, to);
      if ('unknown' in reading) throw new CliError('no-data', `${name} could not be read: ${reading.unknown}`);
      if (reading.points.length === 0 && checked.includes(metric)) {
        const remedy = 'Check its namespace, name, whole set of dimensions and period, or give --metric NAME=FILE.csv.';
        throw new CliError('no-data', `${name} has no data since ${new Date(from).toISOString()}.`, { remedy });
      }
      return { metric, points: withMissing(metric, reading.points, { from, to }) };
    }),
  );
}

export async function earlierExperiments(spec: Template, notes: string[]): Promise<Span[]> {
  const apps = spec.targets.map((target) => target.app);
  const disturbed = (run: RunSummary): boolean =>
    run.mode === 'inject' &&
    run.verdict !== 'refused' &&
    run.faults.some((type) => type !== 'noop') &&
    apps.some((app) => app === undefined || run.apps.includes(app));
  const spans: Span[] = [];
  try {
    const { call } = await connect();
    for await (const run of eachItem((paging) => call('listRuns', paging), MAX_RUNS)) {
      if (disturbed(run)) spans.push({ from: run.createdAt, to: run.endedAt ?? Date.now() });
    }
  } catch (error) {
    if (!isUndeployed(error))
      notes.push(`Earlier experiments could not be listed, so they are not left out: ${messageOf(error)}`);
  }
  return spans;
}

export function calendarClosures(blackouts: Blackout[], span: Span, notes: string[]): Promise<Span[]> {
  return readClosures(changeCalendars(awsSettings()), blackouts, span).catch((error) => {
    notes.push(`Closed times are not left out, because ${messageOf(error)}`);
    return [];
  });
}
