import type { RunView, StepRecord } from '../run/run.ts';
import { formatDuration } from '../units/duration.ts';
import { counted, describeFaults, describeTrigger, isClean } from './words.ts';

export interface Moment {
  /** The same in every later view of the run. */
  key: string;
  at: number;
  words: string;
  bad: boolean;
}

type Entry = [key: string, at: number | null | undefined, words: string, bad?: boolean];

function stepEntries(run: RunView, step: StepRecord): Entry[] {
  const planned = run.plan?.steps[step.index];
  const hosts = Object.entries(step.hosts);
  const unclean = hosts.filter(([, host]) => !isClean(host)).length;
  const observing = run.mode === 'observe';
  const what = planned
    ? `${describeFaults(planned.faults)} on ${counted(planned.targetIds.length, 'target')} for ${formatDuration(planned.durationMs)}`
    : 'begun';
  const tripped = hosts.find(([, host]) => host.ended?.cause === 'guard');
  const settled =
    unclean > 0
      ? `clean-up unconfirmed on ${unclean} of ${counted(hosts.length, 'target')}`
      : `clean-up confirmed on ${counted(hosts.length, 'target')}`;
  const entries: Entry[] = [
    ['begun', step.begunAt, what],
    ['live', step.liveAt, observing ? 'observing, with no fault' : 'hosts told to inject'],
    ['guard', tripped?.[1].ended?.at, `guard tripped on ${tripped?.[0]}: ${tripped?.[1].ended?.detail}`, true],
    ['detected', tripped ? undefined : step.detectedAt, 'breach detected', true],
    ['stopped', step.stoppedAt, observing ? 'observation stopped' : 'hosts told to revert'],
    ['settled', step.settledAt, settled, unclean > 0],
    ['recovered', step.recoveredAt, 'recovered'],
  ];
  const steps = run.plan?.steps.length ?? 1;
  const prefix = steps > 1 ? `step ${step.index + 1}/${steps}: ` : '';
  return entries.map(([key, at, words, bad]) => [`${step.index}/${key}`, at, prefix + words, bad]);
}

/** What has happened so far, oldest first. */
export function timeline(run: RunView): Moment[] {
  const entries: Entry[] = [
    ['created', run.createdAt, `triggered: ${describeTrigger(run.trigger)}`],
    ['started', run.startedAt, 'started'],
    ...run.steps.flatMap((step) => stepEntries(run, step)),
    ['ended', run.endedAt, `ended: ${run.verdict}`, run.verdict === 'failed'],
  ];
  return entries
    .flatMap(([key, at, words, bad = false]) => (typeof at === 'number' ? [{ key, at, words, bad }] : []))
    .sort((a, b) => a.at - b.at);
}
