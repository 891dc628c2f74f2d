import type { History } from '../../shared/checks/backtest.ts';
import { readSeriesCsv } from '../../shared/checks/series-csv.ts';
import { defaultPolicy } from '../../shared/policy/defaults.ts';
import { findPolicy } from '../../shared/policy/find.ts';
import { parsePolicy } from '../../shared/policy/parse.ts';
import type { Policy } from '../../shared/policy/policy.ts';
import { parseTemplates } from '../../shared/template/parse.ts';
import type { Metric, Template } from '../../shared/template/template.ts';
import { formatDuration, MINUTE } from '../../shared/units/duration.ts';
import { suggest } from '../../shared/units/nearest.ts';
import { Invalid } from '../../shared/units/scalar.ts';
import { badInput } from '../errors.ts';
import { readSource, readText, type Vars } from '../files.ts';

const MAX_CSV_BYTES = 20 * 1024 * 1024;

/** Files by metric name. */
export type MetricFiles = Map<string, string>;

function localPolicy(): Policy | undefined {
  const source = findPolicy();
  if (!source) return undefined;
  const { policy, problems } = parsePolicy(source);
  if (!policy) throw badInput(`${source.file} is not valid.`, undefined, problems);
  return policy;
}

/** A metric that only a file defines. It is never read from its source, and takes the file's period. */
function fileMetric(name: string): Metric {
  const source = { kind: 'math', expression: '', using: {} } as const;
  return { name, source, periodMs: 1000, lagMs: 2 * MINUTE, missing: 'unknown', traffic: false };
}

/** With a file for each checked metric, this needs no squall.yaml and no deployment. */
export async function loadTemplate(
  file: string,
  vars: Vars | undefined,
  files: MetricFiles,
): Promise<{ spec: Template; policy: Policy }> {
  const source = readSource(file, vars);
  // With no policy, names that it would define are let through, and their metrics left out.
  const lenient = parseTemplates(source, undefined);
  const policy =
    localPolicy() ??
    (files.size === 0 ? await (await import('./remote.ts')).deployedPolicy(lenient.warnings.length > 0) : undefined);
  const defined = new Set(lenient.templates.flatMap((template) => template.metrics.map(({ name }) => name)));
  const ofFiles = Object.fromEntries([...files.keys()].filter((n) => !defined.has(n)).map((n) => [n, fileMetric(n)]));
  const { templates, problems } = policy
    ? parseTemplates(source, { ...policy, metrics: { ...ofFiles, ...policy.metrics } })
    : lenient;
  const [parsed, second] = templates;
  if (!parsed) throw badInput(`${file} is not valid.`, undefined, problems);
  if (second) throw badInput(`${file} holds ${templates.length} templates.`, 'Give backtest a file with one.');

  const checked = parsed.assertions.flatMap((check) => (check.kind === 'alarm' ? [] : [check.metric]));
  const usable = [...new Set([...checked, ...parsed.metrics.filter((m) => m.traffic).map(({ name }) => name)])];
  const stray = [...files.keys()].find((name) => !usable.includes(name));
  if (stray !== undefined) throw badInput(`No assertion of ${file} checks ${stray}.`, suggest(stray, usable));
  const undefinedNames = [...new Set(checked)].filter((name) => !parsed.metrics.some((m) => m.name === name));
  const lacking = undefinedNames.find((name) => !files.has(name));
  if (lacking !== undefined) {
    throw badInput(
      `The metric ${lacking} is not defined.`,
      `Add --metric ${lacking}=FILE.csv, or define it in squall.yaml.`,
    );
  }
  const spec = { ...parsed, metrics: [...parsed.metrics, ...undefinedNames.map(fileMetric)] };
  return { spec, policy: policy ?? defaultPolicy() };
}

export function readHistoryFile(file: string, metric: Metric, notes: string[]): History {
  try {
    const { clashes, ...history } = readSeriesCsv(readText(file, MAX_CSV_BYTES), metric);
    if (clashes > 0) notes.push(`${clashes} lines of ${metric.name} repeat a time; the middle value was taken.`);
    const { periodMs } = history.metric;
    const isOwn = metric.source.kind !== 'math' || metric.source.expression !== '';
    if (isOwn && periodMs !== metric.periodMs) {
      const [ofFile, ofRun] = [periodMs, metric.periodMs].map(formatDuration);
      notes.push(`The file of ${metric.name} has a point every ${ofFile}; a run would see one every ${ofRun}.`);
    }
    return history;
  } catch (error) {
    throw error instanceof Invalid ? badInput(`${file}: ${error.message}.`, error.remedy) : error;
  }
}
