import { effectProven, isClean, PHASE_WORDS } from '../../shared/report/words.ts';
import type { HostEvidence, RunView } from '../../shared/run/run.ts';
import { formatDuration, SECOND } from '../../shared/units/duration.ts';
import { style } from '../output.ts';
import { columns } from '../table.ts';
import { metricLines } from './run.ts';

const BAR_WIDTH = 24;
const HOSTS_SHOWN = 6;

function wholeSeconds(ms: number): string {
  return formatDuration(Math.ceil(Math.max(0, ms) / SECOND) * SECOND);
}

function hostState(host: HostEvidence): string {
  if (host.refused) return style.yellow('refused');
  if (host.cleanup) return isClean(host) ? style.green(host.cleanup.state) : style.red('not clean');
  if (host.ended) return 'ended';
  if (effectProven(host)) return style.red('faulted, effect proven');
  if (host.injectedAt) return style.yellow('injected');
  return host.ready ? 'ready' : style.dim('starting');
}

function targetLines(run: RunView): string[] {
  const states = Object.entries(run.steps.at(-1)?.hosts ?? {}).map(([id, host]) => [id, hostState(host)] as const);
  if (states.length <= HOSTS_SHOWN)
    return columns(
      states.map(([id, state]) => [id, state]),
      '  ',
    );
  const counts = new Map<string, number>();
  for (const [, state] of states) counts.set(state, (counts.get(state) ?? 0) + 1);
  return [`  targets: ${[...counts].map(([state, count]) => `${count} ${state}`).join('; ')}`];
}

function headline(run: RunView, now: number): string {
  const steps = run.plan?.steps ?? [];
  const step = steps.length > 1 && run.step >= 0 ? `step ${run.step + 1}/${steps.length}: ` : '';
  const title = (words: string): string => style.bold(step + words);
  const durationMs = steps[run.step]?.durationMs;
  const liveAt = run.steps.find(({ index }) => index === run.step)?.liveAt;
  if (run.phase !== 'holding' || durationMs === undefined) {
    return `${title(PHASE_WORDS[run.phase])}  ${style.dim(`${wholeSeconds(now - run.createdAt)} so far`)}`;
  }
  if (liveAt === undefined) return title('preparing the targets');
  const filled = Math.round(BAR_WIDTH * Math.min(1, Math.max(0, (now - liveAt) / durationMs)));
  const bar = style.cyan('━'.repeat(filled)) + style.dim('─'.repeat(BAR_WIDTH - filled));
  const words = run.mode === 'observe' ? 'observing' : PHASE_WORDS.holding;
  return `${title(words)}  ${bar}  ${wholeSeconds(liveAt + durationMs - now)} left`;
}

/** The part of the screen that is redrawn while a run is live. */
export function liveLines(run: RunView, now: number): string[] {
  return ['', headline(run, now), ...targetLines(run), ...metricLines(run)];
}
