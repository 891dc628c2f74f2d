import { measureWords } from '../../shared/report/measures.ts';
import { sparkline } from '../../shared/report/sparkline.ts';
import { timeline } from '../../shared/report/timeline.ts';
import {
  clockTime,
  counted,
  dateTime,
  describeCleanup,
  describeEffect,
  describeFaults,
  effectProven,
  isClean,
  PHASE_WORDS,
  shortNumber,
} from '../../shared/report/words.ts';
import type { HostEvidence, RunSummary, RunView, StepRecord, Verdict } from '../../shared/run/run.ts';
import { style } from '../output.ts';
import { columns, table } from '../table.ts';
import { replayedLines } from './replay.ts';

const HEALTHY_HOSTS_SHOWN = 10;

export function paintVerdict(verdict: Verdict, text: string = verdict): string {
  if (verdict === 'passed') return style.green(text);
  return verdict === 'failed' || verdict === 'error' ? style.red(text) : style.yellow(text);
}

export function runTable(runs: RunSummary[]): string[] {
  const rows = runs.map((run) => [
    run.id,
    run.template,
    dateTime(run.createdAt),
    run.trigger.kind,
    run.verdict ? paintVerdict(run.verdict) : style.cyan(run.phase),
    run.cleanup === 'unconfirmed' ? style.red(run.cleanup) : (run.cleanup ?? ''),
    run.code ?? '',
  ]);
  return table(['run', 'template', 'created', 'trigger', 'verdict', 'clean-up', 'code'], rows);
}

export function metricLines({ samples }: RunView): string[] {
  const rows = Object.entries(samples).map(([name, points]) => {
    const values = points.map(([, value]) => value);
    const last = values.at(-1);
    if (last === undefined) return [name, style.dim('no data'), ''];
    const peak = values.reduce((a, b) => Math.max(a, b));
    return [name, style.cyan(sparkline(values)), `${shortNumber(last)} ${style.dim(`(peak ${shortNumber(peak)})`)}`];
  });
  return columns(rows, '  ');
}

function needsAttention(host: HostEvidence): boolean {
  return !isClean(host) || host.refused !== undefined || effectProven(host) === false;
}

function hostLines(step: StepRecord): string[] {
  const hosts = Object.entries(step.hosts);
  const healthy = hosts.filter(([, host]) => !needsAttention(host));
  const shown = [...hosts.filter(([, host]) => needsAttention(host)), ...healthy.slice(0, HEALTHY_HOSTS_SHOWN)];
  const rows = shown.map(([id, host]) => {
    const pending = !step.settledAt && !host.cleanup;
    const cleanup = pending ? 'not yet reverted' : (isClean(host) ? style.green : style.red)(describeCleanup(host));
    return [id, cleanup, effectProven(host) ? describeEffect(host) : style.yellow(describeEffect(host))];
  });
  const more = hosts.length - shown.length;
  return [
    ...table(['target', 'clean-up', 'effect'], rows, '  '),
    ...(more > 0 ? [style.dim(`  and ${more} more, all clean; --json lists them`)] : []),
  ];
}

function stepLines(run: RunView, step: StepRecord): string[] {
  const planned = run.plan?.steps[step.index];
  const paint = { held: style.green, breached: style.red, unknown: style.yellow };
  const checks = step.checks.map(({ state, reason, blips }) => {
    const tolerated = blips.length > 0 ? style.dim(` (${counted(blips.length, 'blip')} tolerated)`) : '';
    return [paint[state](state), reason + tolerated];
  });
  const title = `${style.bold(`Step ${step.index + 1}`)}  ${describeFaults(planned?.faults ?? [])}`;
  return ['', title, ...hostLines(step), ...columns(checks, '  ')];
}

function verdictLines(run: RunView): string[] {
  if (!run.verdict) return [`${style.bold(style.cyan('RUNNING'))}  ${run.template}: ${PHASE_WORDS[run.phase]}`];
  const verdict = style.bold(paintVerdict(run.verdict, run.verdict.toUpperCase()));
  const cleanup =
    run.cleanup === 'confirmed'
      ? 'Clean-up confirmed.'
      : `${style.bold(style.red('Clean-up is UNCONFIRMED.'))} The targets stay quarantined: see \`squall status\`.`;
  const measures = measureWords(run).map(([name, value]) => `${name}: ${value}.`);
  return [`${verdict}  ${run.template}: ${run.reason} ${style.dim(`[${run.code}]`)}`, [cleanup, ...measures].join(' ')];
}

/** The evidence, then the verdict, which is what stays on the screen. */
export function resultLines(run: RunView): string[] {
  const metrics = metricLines(run);
  return [
    ...run.steps.flatMap((step) => stepLines(run, step)),
    ...replayedLines(run),
    ...(metrics.length > 0 ? ['', style.bold('Metrics'), ...metrics] : []),
    '',
    ...verdictLines(run),
  ];
}

export function runHeading(run: RunView): string {
  return `${style.bold(run.spec.name ?? run.template)}  ${style.dim(`run ${run.id}`)}`;
}

export function momentLines(run: RunView, seen = new Set<string>()): string[] {
  const fresh = timeline(run).filter(({ key }) => !seen.has(key));
  for (const { key } of fresh) seen.add(key);
  return fresh.map(({ at, words, bad }) => `${style.dim(`${clockTime(at)}Z`)}  ${bad ? style.red(words) : words}`);
}

export function runLines(run: RunView): string[] {
  return [runHeading(run), ...momentLines(run), ...resultLines(run)];
}
