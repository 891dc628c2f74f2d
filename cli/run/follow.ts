import { setTimeout as sleep } from 'node:timers/promises';
import { ApiFailure, type Call } from '../../shared/aws/api-client.ts';
import type { RunView } from '../../shared/run/run.ts';
import { MINUTE } from '../../shared/units/duration.ts';
import { CliError, EXIT, messageOf } from '../errors.ts';
import type { Progress } from './progress.ts';

export interface Following {
  progress: Progress;
  /** Once it fires, the run is aborted with the signal's reason, and still followed to its end. */
  abort?: AbortSignal;
  /** How long the API may stay away. */
  patienceMs?: number;
}

const ONCE = { attempts: 1, timeoutMs: 10_000 };

export function lostSight(id: string, why: string): CliError {
  return new CliError('lost-sight', `Run ${id} may still be live: ${why}`, {
    remedy: `See \`squall runs show ${id}\`. Stop it with \`squall runs abort ${id}\` or \`squall kill\`.`,
    exitCode: EXIT.unconfirmed,
  });
}

/** Polls until the run has a verdict: briskly at first, and every two seconds once it is long. */
export async function followRun(call: Call, first: RunView, following: Following): Promise<RunView> {
  const { progress, abort, patienceMs = 5 * MINUTE } = following;
  const { id } = first;
  const began = Date.now();
  let run = first;
  let abortSent = false;
  let awaySince: number | undefined;
  progress.show(run);
  while (!run.verdict) {
    const aborting = (): boolean => abort?.aborted === true && !abortSent;
    const pauseMs = Math.min(2000, 250 + (Date.now() - began) / 100);
    // An abort cuts the pause short, unless that would hammer an API that is away.
    await sleep(pauseMs, undefined, { signal: abortSent || awaySince ? undefined : abort }).catch(() => {});
    try {
      if (aborting()) {
        run = await call('abortRun', { id, reason: String(abort?.reason) }, ONCE);
        abortSent = true;
      } else {
        run = await call('getRun', { id }, ONCE);
      }
      if (awaySince) progress.warn('The API is back.');
      awaySince = undefined;
      progress.show(run);
    } catch (error) {
      if (!awaySince && error instanceof ApiFailure && error.passing) {
        progress.warn(`${error.message} Still trying.`);
        awaySince = Date.now();
      }
      const mayPass = error instanceof ApiFailure && error.passing && Date.now() - (awaySince ?? 0) < patienceMs;
      if (!mayPass) throw lostSight(id, messageOf(error));
    }
  }
  return run;
}
