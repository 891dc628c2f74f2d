import type { RunSummary, Verdict } from '../../shared/run/run.ts';
import { EXIT } from '../errors.ts';

export const BLOCKING: Verdict[] = ['failed', 'inconclusive', 'aborted', 'refused', 'error'];

/** Unconfirmed clean-up blocks whatever `failOn` says. */
export function exitCodeOf({ verdict, cleanup }: Pick<RunSummary, 'verdict' | 'cleanup'>, failOn = BLOCKING): number {
  if (verdict === null) return EXIT.ok;
  if (cleanup !== 'confirmed') return EXIT.unconfirmed;
  if (!failOn.includes(verdict)) return EXIT.ok;
  return verdict === 'failed' ? EXIT.failed : EXIT.noResult;
}
