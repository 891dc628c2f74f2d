import { someOf } from '../run/outcomes.ts';
import type { HostEvidence, Run, Trigger } from '../run/run.ts';
import type { FaultUse } from '../template/template.ts';
import { formatDuration, MINUTE, SECOND } from '../units/duration.ts';
import { formatExposure } from '../verdict/exposure.ts';

export { counted } from '../run/outcomes.ts';

/** A measured time, without false precision. */
export function roughly(ms: number): string {
  const unit = ms < SECOND ? 1 : ms < MINUTE ? 100 : SECOND;
  return formatDuration(Math.round(Math.max(0, ms) / unit) * unit);
}

export function clockTime(at: number): string {
  return new Date(at).toISOString().slice(11, 19);
}

export function dateTime(at: number): string {
  return `${new Date(at).toISOString().slice(0, 10)} ${clockTime(at)}Z`;
}

/** Four significant digits, and every digit of a whole number. */
export function shortNumber(value: number): string {
  return String(Math.abs(value) >= 1000 ? Math.round(value) : Number(value.toPrecision(4)));
}

export function pairs(fields: Record<string, unknown>): string {
  return Object.entries(fields)
    .map(([name, value]) => `${name}=${typeof value === 'string' ? value : JSON.stringify(value)}`)
    .join(' ');
}

export function describeFaults(faults: FaultUse[]): string {
  return faults.map(({ type, args }) => `${type} ${pairs(args)}`.trim()).join(' + ');
}

export function describeTrigger({ kind, by, deploymentId }: Trigger): string {
  return [kind, by && `by ${by}`, deploymentId && `(deployment ${deploymentId})`].filter(Boolean).join(' ');
}

/** Whether every effect was proven; undefined while none is reported. */
export function effectProven({ effects }: HostEvidence): boolean | undefined {
  return effects?.length ? effects.every(({ proven }) => proven) : undefined;
}

export function describeEffect({ refused, effects = [] }: HostEvidence): string {
  if (refused) return `refused: ${refused.reason}`;
  const each = effects.map(({ fault, proven, asked, measured, exposure, processes = [] }) => {
    const name = effects.length > 1 ? `${fault} ` : '';
    const programs = processes.length > 0 ? ` (${someOf(processes)})` : '';
    const exposed = exposure ? `; exposure ${formatExposure(exposure)}${programs}` : '';
    return `${name}${proven ? 'proven' : 'not proven'}: asked ${asked}; measured ${measured}${exposed}`;
  });
  return each.join(' | ') || 'none reported';
}

export function isClean({ cleanup }: HostEvidence): boolean {
  return cleanup !== undefined && cleanup.state !== 'dirty';
}

export function describeCleanup({ cleanup }: HostEvidence): string {
  if (!cleanup) return 'unconfirmed';
  if (cleanup.state === 'dirty') return `left behind: ${cleanup.left.join('; ') || 'unknown'}`;
  return `${cleanup.state} (${cleanup.by})`;
}

export const PHASE_WORDS: Record<Run['phase'], string> = {
  queued: 'waiting to start',
  baseline: 'measuring the baseline',
  holding: 'holding the fault',
  settling: 'reverting',
  recovering: 'waiting for recovery',
  resting: 'resting',
  finished: 'finished',
};

export function describeRecovery({ recovery }: HostEvidence): string {
  if (!recovery) return '';
  return recovery.recovered ? `after ${roughly(recovery.afterMs)}` : `not recovered: ${recovery.detail}`;
}
