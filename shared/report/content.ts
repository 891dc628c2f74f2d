import type { Span } from '../checks/result.ts';
import { describeCheck, describeGuard } from '../checks/words.ts';
import type { RunView, StepRecord } from '../run/run.ts';
import { formatDuration } from '../units/duration.ts';
import { formatImpact } from '../verdict/impact.ts';
import type { Chart } from './chart.ts';
import { chartsOf, runSpan } from './charts.ts';
import { consoleLinks, type Link, type ReportContext } from './links.ts';
import { measureWords } from './measures.ts';
import { timeline } from './timeline.ts';
import { trafficSections } from './traffic.ts';
import * as words from './words.ts';

export type Tone = 'good' | 'bad' | 'warn';
export type Cell = string | { text: string; tone: Tone };

export type Block =
  | { kind: 'text'; text: string }
  | { kind: 'table'; head: string[]; rows: Cell[][] }
  | { kind: 'chart'; chart: Chart }
  | { kind: 'links'; links: Link[] };

/** What a report says, whatever its format. All of it is plain text. */
export interface Content {
  title: string;
  description: string;
  verdict: { text: string; tone: Tone; reason: string };
  measures: [name: string, value: Cell][];
  sections: { title: string; blocks: Block[] }[];
}

const TONES = { passed: 'good', held: 'good', failed: 'bad', error: 'bad', breached: 'bad' } as Record<string, Tone>;

function toned(text: string): Exclude<Cell, string> {
  return { text, tone: TONES[text] ?? 'warn' };
}

function tableOf(head: string[], rows: Cell[][]): Block[] {
  return rows.length > 0 ? [{ kind: 'table', head, rows }] : [];
}

function spans(list: Span[]): string {
  return list.map(({ from, to }) => `${words.clockTime(from)} for ${words.roughly(to - from)}`).join(', ') || 'none';
}

export function stepSection(run: RunView, step: StepRecord): Content['sections'][number] {
  const planned = run.plan?.steps[step.index];
  const places = new Map(run.targets.map(({ id, zone }) => [id, zone]));
  const hosts = Object.entries(step.hosts).map(([id, host]): Cell[] => [
    id,
    places.get(id) ?? '',
    { text: words.describeEffect(host), tone: words.effectProven(host) ? 'good' : 'warn' },
    host.ended ? `${words.roughly(host.ended.exposureMs)} (${host.ended.cause})` : '',
    { text: words.describeCleanup(host), tone: words.isClean(host) ? 'good' : 'bad' },
    words.describeRecovery(host),
  ]);
  const checks = step.checks.map(({ state, reason, breaches, blips }) => [
    toned(state),
    reason,
    spans(breaches),
    spans(blips),
  ]);
  const extent =
    planned &&
    `Planned for ${formatDuration(planned.durationMs)} on ${words.shortNumber(planned.radiusPercent)}% of the service.`;
  const impact = step.trafficImpact;
  const outcome = step.outcome && `Result: ${step.outcome.verdict}. ${step.outcome.reason}`;
  return {
    title: `Step ${step.index + 1}: ${words.describeFaults(planned?.faults ?? [])}`,
    blocks: [
      { kind: 'text', text: [extent, impact && `Impact: ${formatImpact(impact)}.`, outcome].filter(Boolean).join(' ') },
      ...tableOf(['Target', 'Zone', 'Effect', 'Duration', 'Clean-up', 'Recovery'], hosts),
      ...tableOf(['Check', 'Why', 'Breaches', 'Tolerated blips'], checks),
    ],
  };
}

export function checkRows({ spec, armed }: RunView): Cell[][] {
  const assertions = armed?.assertions.map((one) => one.words) ?? spec.assertions.map((check) => describeCheck(check));
  const postVerify =
    armed?.postVerify.map((one) => one.words) ??
    spec.rollback.postVerify.map((check) => describeCheck(check, 'postVerify'));
  return [
    ...spec.guards.map((guard) => ['Guard', describeGuard(guard)]),
    ...assertions.map((text) => ['Assertion', text]),
    ...postVerify.map((text) => ['Afterwards', text]),
  ];
}

function factRows(run: RunView): Cell[][] {
  const version = run.templateVersion === null ? 'not applied' : `version ${run.templateVersion}`;
  const facts = {
    Run: run.id,
    Template: `${run.template} (${version})`,
    Owner: run.spec.owner,
    Mode: run.mode,
    Apps: run.apps.join(', '),
    Created: words.dateTime(run.createdAt),
    Ended: run.endedAt && words.dateTime(run.endedAt),
    Code: run.code,
    Seed: run.plan?.seed,
  };
  return Object.entries(facts).flatMap(([name, value]) => (value ? [[name, value]] : []));
}

export function cleanupCell(run: RunView): Content['measures'] {
  return run.cleanup ? [['Clean-up', { text: run.cleanup, tone: run.cleanup === 'confirmed' ? 'good' : 'bad' }]] : [];
}

export function contentOf(run: RunView, context: ReportContext): Content {
  const moments = timeline(run).map(({ at, words: text, bad }): Cell[] => [
    words.clockTime(at),
    `+${words.roughly(at - run.createdAt)}`,
    bad ? { text, tone: 'bad' } : text,
  ]);
  const links = consoleLinks(run.apps, runSpan(run), context);
  const sections: Content['sections'] = [
    {
      title: 'Metrics',
      blocks: run.startedAt === null ? [] : chartsOf(run).map((chart) => ({ kind: 'chart', chart })),
    },
    { title: 'What counts as healthy', blocks: tableOf(['Kind', 'Condition'], checkRows(run)) },
    ...run.steps.map((step) => stepSection(run, step)),
    ...trafficSections(run),
    { title: 'Timeline', blocks: tableOf(['UTC', 'Elapsed', 'Event'], moments) },
    { title: 'Logs and traces', blocks: links.length > 0 ? [{ kind: 'links', links }] : [] },
    { title: 'About this run', blocks: tableOf(['Field', 'Value'], factRows(run)) },
  ];
  return {
    title: run.spec.name ?? run.template,
    description: run.spec.description ?? '',
    verdict: {
      ...toned(run.verdict ?? 'running'),
      reason: run.reason ?? `The run is ${words.PHASE_WORDS[run.phase]}.`,
    },
    measures: [...cleanupCell(run), ...measureWords(run)],
    sections: sections.filter(({ blocks }) => blocks.length > 0),
  };
}
