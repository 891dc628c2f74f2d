import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { mean, median } from 'simple-statistics';
import { type MetricCheck, replay, type Trial } from '../../shared/checks/backtest.ts';
import { judgeMetric } from '../../shared/checks/judge-metric.ts';
import type { MetricView } from '../../shared/checks/observe.ts';
import { pointsIn, valuesOf } from '../../shared/checks/periods.ts';
import type { ArmedCheck, Judgement } from '../../shared/checks/result.ts';
import { readSeriesCsv } from '../../shared/checks/series-csv.ts';
import { readTime } from '../../shared/checks/series-times.ts';
import { packagePath } from '../../shared/package-path.ts';
import type { Point } from '../../shared/ports/metrics.ts';
import { parseTemplates } from '../../shared/template/parse.ts';
import type { Metric, Template } from '../../shared/template/template.ts';
import { HOUR } from '../../shared/units/duration.ts';
import { type Row, row } from '../row.ts';

const TEMPLATE = `
id: accuracy
target: { app: orders, instance: 1 }
faults: [{ type: noop, args: { duration: 30m } }]
observability:
  metrics: [{ series: { namespace: Corpus, name: Value, stat: Average, period: 5m } }]
  assertion: [{ metric: series, baseline: +20%, for: 10m }]
`;
/** The rule's constants are tuned on these series, so the rows exclude them. */
const TUNING_SERIES = [
  'ec2_cpu_utilization_24ae8d.csv',
  'ec2_cpu_utilization_77c1ca.csv',
  'ec2_cpu_utilization_c6585a.csv',
  'ec2_cpu_utilization_fe7f93.csv',
  'ec2_network_in_5abac7.csv',
  'elb_request_count_8c0756.csv',
];

/** One window's states, with its values unchanged and doubled. */
interface Outcome {
  healthy: Judgement['state'];
  doubled: Judgement['state'];
  /** Either version held although its median was beyond the user's limit. */
  heldBeyondLimit: boolean;
  /** The doubled version held although doubling changed its median. */
  heldDoubled: boolean;
}

type WindowOutcomes = Record<'ours' | 'peer', Outcome>;

const MEASURES: { name: string; matches(outcome: Outcome): boolean; bound: 'at most' | 'at least'; goal: number }[] = [
  { name: 'false failures', matches: ({ healthy }) => healthy === 'breached', bound: 'at most', goal: 1 },
  { name: 'inconclusive', matches: ({ healthy }) => healthy === 'unknown', bound: 'at most', goal: 10 },
  { name: "passes beyond the user's limit", matches: (outcome) => outcome.heldBeyondLimit, bound: 'at most', goal: 0 },
  {
    name: 'doublings of a non-zero median passed',
    matches: ({ heldDoubled }) => heldDoubled,
    bound: 'at most',
    goal: 0,
  },
  { name: 'doublings failed', matches: ({ doubled }) => doubled === 'breached', bound: 'at least', goal: 60 },
];

function scaleView(view: MetricView, factor: number): MetricView {
  const scalePoints = (points: Point[]): Point[] => points.map(([at, value]) => [at, value * factor]);
  return { ...view, faulted: view.faulted.map((series) => ({ ...series, points: scalePoints(series.points) })) };
}

/** `healthyState` is the backtest's own result, which also follows a violation past the end of the window. */
function judgeWindow(armed: ArmedCheck | undefined, view: MetricView, healthyState?: Judgement['state']): Outcome {
  if (!armed) return { healthy: 'unknown', doubled: 'unknown', heldBeyondLimit: false, heldDoubled: false };
  const healthy = healthyState ?? judgeMetric(armed, view, view.span).state;
  const doubled = judgeMetric(armed, scaleView(view, 2), view.span).state;
  const values = view.faulted.flatMap(({ points }) => valuesOf(points));
  const isBeyondLimit = (factor: number): boolean => factor * median(values) > (armed.upper ?? Infinity);
  const heldBeyondLimit = (healthy === 'held' && isBeyondLimit(1)) || (doubled === 'held' && isBeyondLimit(2));
  return { healthy, doubled, heldBeyondLimit, heldDoubled: doubled === 'held' && median(values) > 0 };
}

/** Every window outside the labelled anomalies counts, so one with no data is inconclusive. */
function measureSeries(spec: Template, file: string, anomalies: string[][]): WindowOutcomes[] {
  const history = readSeriesCsv(readFileSync(file, 'utf8'), spec.metrics[0] as Metric);
  const check = spec.assertions[0] as MetricCheck;
  const spans = anomalies.map((ends) => ends.map((end) => readTime(end, 'day-first')) as [number, number]);
  return replay(spec, [check], [history], { blackouts: [], experiments: [] })
    .filter((window) => !spans.some(([from, to]) => window.from <= to && window.to > from))
    .map(({ from, trials }) => {
      const { armed, view, judgement } = trials[0] as Trial;
      const before = valuesOf(pointsIn(history.points, { from: from - HOUR, to: from }));
      const peer = before.length > 0 ? { check, words: '', upper: 1.2 * mean(before) } : undefined;
      return { ours: judgeWindow(armed, view, judgement.state), peer: judgeWindow(peer, view) };
    });
}

function buildRows(windows: WindowOutcomes[]): Row[] {
  return MEASURES.map(({ name, matches, bound, goal }) => {
    const getPercent = (rule: keyof WindowOutcomes): number =>
      (100 * windows.filter((window) => matches(window[rule])).length) / windows.length;
    const ours = getPercent('ours');
    return row(`Baseline check: ${name}, % of ${windows.length} held-out windows`, ours, {
      peer: getPercent('peer'),
      goal: `${bound} ${goal}%`,
      met: bound === 'at most' ? ours <= goal : ours >= goal,
    });
  });
}

/** The `baseline` check on the Numenta Anomaly Benchmark's CloudWatch series, against the hour before's mean plus 20%. */
export async function rows(): Promise<Row[]> {
  const root = join(process.env.SQUALL_CORPUS ?? packagePath('../shared/corpus'), 'metrics/numenta+NAB');
  if (!existsSync(root)) {
    console.error(`Baseline accuracy is not measured: ${root} is absent. SQUALL_CORPUS names the corpus.`);
    return [];
  }
  const spec = parseTemplates({ file: 'accuracy.yaml', text: TEMPLATE, vars: {} }, undefined).templates[0] as Template;
  const labels = JSON.parse(readFileSync(join(root, 'labels/combined_windows.json'), 'utf8'));
  const directory = join(root, 'data/realAWSCloudwatch');
  return buildRows(
    readdirSync(directory)
      .filter((name) => !TUNING_SERIES.includes(name))
      .flatMap((name) => measureSeries(spec, join(directory, name), labels[`realAWSCloudwatch/${name}`])),
  );
}
