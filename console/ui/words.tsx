import type { VNode } from 'preact';
import type { Blocker } from '../../shared/governance/stored-template.ts';
import { shortActor } from '../../shared/report/audit-words.ts';
import { dateTime, PHASE_WORDS } from '../../shared/report/words.ts';
import type { RunSummary, Verdict } from '../../shared/run/run.ts';
import { DAY, HOUR, MINUTE } from '../../shared/units/duration.ts';
import { Badge, type Tone } from './layout.tsx';

const RELATIVE = new Intl.RelativeTimeFormat('en');
const LOCAL = new Intl.DateTimeFormat('en-GB', {
  weekday: 'short',
  day: 'numeric',
  month: 'short',
  hour: '2-digit',
  minute: '2-digit',
  timeZoneName: 'short',
});

function fromNow(at: number): string {
  const ms = at - Date.now();
  const size = Math.abs(ms);
  if (size < MINUTE) return ms > 5000 ? 'within a minute' : 'just now';
  if (size < HOUR) return RELATIVE.format(Math.round(ms / MINUTE), 'minute');
  return size < 2 * DAY ? RELATIVE.format(Math.round(ms / HOUR), 'hour') : RELATIVE.format(Math.round(ms / DAY), 'day');
}

/** From now, or with `exact` on the reader's clock. */
export function Time({ at, exact }: { at: number; exact?: boolean }): VNode {
  return (
    <time dateTime={new Date(at).toISOString()} title={dateTime(at)}>
      {exact ? LOCAL.format(at) : fromNow(at)}
    </time>
  );
}

export function Actor({ arn }: { arn: string }): VNode {
  return <span title={arn}>{shortActor(arn)}</span>;
}

const VERDICT_TONES: Record<Verdict, Tone> = {
  passed: 'good',
  failed: 'bad',
  error: 'bad',
  inconclusive: 'warn',
  aborted: 'warn',
  refused: 'plain',
};

export function toneOf(verdict: Verdict | null): Tone {
  return verdict ? VERDICT_TONES[verdict] : 'live';
}

export function RunState({ run: { verdict, phase, cleanup } }: { run: RunSummary }): VNode {
  return (
    <span class="row">
      <Badge tone={toneOf(verdict)}>{verdict ?? PHASE_WORDS[phase]}</Badge>
      {cleanup === 'unconfirmed' && <Badge tone="bad">clean-up unconfirmed</Badge>}
    </span>
  );
}

export function Readiness({ blockers: [first, ...rest] }: { blockers: Blocker[] }): VNode {
  if (!first) return <Badge tone="good">ready</Badge>;
  return (
    <Badge tone="warn">
      {first.code.replaceAll('-', ' ')}
      {rest.length > 0 && ` +${rest.length}`}
    </Badge>
  );
}
