import type { RunView } from '../run/run.ts';
import { formatImpact } from '../verdict/impact.ts';
import { counted, roughly, shortNumber } from './words.ts';

/** The measures that a run has, each with its name. */
export function measureWords({ measures, impact, verdict }: RunView): [name: string, value: string][] {
  if (!measures) return [];
  const { safeRadius, timeToDetectMs, timeToRecoverMs, score } = measures;
  const noRadius = verdict === 'failed' ? 'none' : null;
  const named = {
    Impact: impact ? formatImpact(impact) : null,
    Score: score === null ? null : `${score}/100`,
    'Largest safe radius': safeRadius
      ? `${counted(safeRadius.targets, 'target')}, ${shortNumber(safeRadius.percent)}%`
      : noRadius,
    'Time to detect': timeToDetectMs === null ? null : roughly(timeToDetectMs),
    'Time to recover': timeToRecoverMs === null ? null : roughly(timeToRecoverMs),
  };
  return Object.entries(named).flatMap(([name, value]) => (value === null ? [] : [[name, value]]));
}
