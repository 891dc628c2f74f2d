import type { Command } from 'commander';
import { type MetricCheck, replay, windowsOf } from '../../shared/checks/backtest.ts';
import { checkProblems } from '../../shared/checks/feasible.ts';
import type { Exclusions } from '../../shared/checks/past.ts';
import { isPerHost, metricNamed, metricsOf } from '../../shared/checks/sources.ts';
import { describeCheck } from '../../shared/checks/words.ts';
import type { Check, Template } from '../../shared/template/template.ts';
import { formatDuration } from '../../shared/units/duration.ts';
import { loadTemplate, type MetricFiles, readHistoryFile } from '../backtest/files.ts';
import { backtestLines, backtestReport } from '../backtest/report.ts';
import { badInput, EXIT } from '../errors.ts';
import { type Vars, varOption } from '../files.ts';
import { emit } from '../output.ts';
import { addSpanOptions, type TimeSpan } from '../time-span.ts';

const MAX_WINDOWS = 50_000;

interface Options extends TimeSpan {
  metric?: MetricFiles;
  var?: Vars;
}

function addMetricFile(pair: string, files: MetricFiles = new Map()): MetricFiles {
  const [, name, file] = /^([^=]+)=(.+)$/s.exec(pair) ?? [];
  if (!name || !file)
    throw badInput(`--metric ${pair} is not NAME=FILE.`, 'Write it as in --metric orders-p99=p99.csv.');
  if (files.has(name)) throw badInput(`--metric names ${name} twice.`, 'Join the two files into one.');
  return new Map([...files, [name, file]]);
}

function whyNot(spec: Template, check: Check, files: MetricFiles): string | undefined {
  if (check.kind === 'alarm') return 'an alarm has no past points';
  if (check.kind === 'control') return 'it needs faulted and untouched hosts';
  const hostless = isPerHost(metricNamed(spec, check.metric)) && !files.has(check.metric);
  return hostless ? "it is read for each host; give one host's points with --metric" : undefined;
}

async function backtest(file: string, options: Options): Promise<void> {
  const files: MetricFiles = options.metric ?? new Map();
  const { spec, policy } = await loadTemplate(file, options.var, files);
  const checks = spec.assertions.filter((check) => !whyNot(spec, check, files)) as MetricCheck[];
  const notes = spec.assertions.flatMap((check) => {
    const why = whyNot(spec, check, files);
    return why ? [`Not replayed: "${describeCheck(check)}": ${why}.`] : [];
  });
  if (checks.length === 0) {
    throw badInput(`${file} has no threshold or baseline assertion to replay.`, notes.join('\n') || undefined);
  }

  const checked = metricsOf(spec, checks);
  const remote = checked.filter(({ name }) => !files.has(name));
  const counters = spec.metrics.filter((metric) => metric.traffic && !checked.includes(metric));
  const histories = [...checked, ...counters].flatMap((metric) => {
    const csv = files.get(metric.name);
    return csv === undefined ? [] : [readHistoryFile(csv, metric, notes)];
  });
  const exclusions: Exclusions = { blackouts: [...policy.blackouts, ...spec.blackouts], experiments: [] };
  if (remote.length > 0) {
    const { calendarClosures, earlierExperiments, readHistories } = await import('../backtest/remote.ts');
    const unread = counters.filter((metric) => !files.has(metric.name) && !isPerHost(metric));
    histories.push(...(await readHistories(remote, unread, options)));
    exclusions.experiments = await earlierExperiments(spec, notes);
    const read = histories.filter(({ points }) => points.length > 0);
    exclusions.closures = await calendarClosures(exclusions.blackouts, windowsOf(spec, read).span, notes);
  }
  for (const history of histories) history.points = history.points.filter(([at]) => at < (options.to ?? Infinity));

  const problems = checkProblems({ ...spec, metrics: histories.map(({ metric }) => metric) });
  const problem = problems.find(({ isWarning }) => !isWarning);
  if (problem) throw badInput(`At the period of the data, ${problem.message}.`, 'Export it at a shorter period.');
  const ofChecks = histories.filter(({ metric }) => checked.some(({ name }) => name === metric.name));
  const { count, lengthMs } = windowsOf(spec, ofChecks);
  const length = formatDuration(lengthMs);
  if (count > MAX_WINDOWS) {
    throw badInput(
      `The data holds ${count} windows of ${length}; at most ${MAX_WINDOWS} are replayed.`,
      'Export less.',
    );
  }
  const windows = replay(spec, checks, histories, exclusions, options.from);
  if (windows.length === 0) {
    const remedy = 'Every metric needs data for the same time, as long as the fault and outside blackouts.';
    throw badInput(`The data holds no window of ${length}.`, remedy);
  }
  const report = backtestReport(spec, checks, windows, notes);
  emit(report, () => backtestLines(report));
  if (report.judged === 0) process.exitCode = EXIT.noResult;
}

export function register(command: Command): void {
  addSpanOptions(command)
    .argument('<file>', 'a template file')
    .option('--metric <name=file>', "read a metric's past from a timestamp,value CSV; may be repeated", addMetricFile)
    .addOption(varOption())
    .addHelpText('after', '\nA metric with no file is read from its source, by default over the last 14 days.')
    .action(backtest);
}
