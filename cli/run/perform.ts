import { randomUUID } from 'node:crypto';
import type { Subject } from '../../shared/api/routes.ts';
import { ApiFailure, type Call } from '../../shared/aws/api-client.ts';
import type { RunView } from '../../shared/run/run.ts';
import { CliError, showError } from '../errors.ts';
import { isJson, note, print } from '../output.ts';
import { resultLines } from '../views/run.ts';
import { followRun, lostSight } from './follow.ts';
import { type Progress, showProgress } from './progress.ts';

export type RunInput = Subject & { waitMs?: number; deploymentId?: string };

export const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
/** npm and other wrappers pass on a Ctrl-C that the terminal has already delivered. */
const ECHO_MS = 1000;

export async function requestRun(call: Call, input: RunInput): Promise<RunView> {
  try {
    return await call('startRun', { ...input, requestId: randomUUID() }, { attempts: 6 });
  } catch (error) {
    if (!(error instanceof ApiFailure && error.passing)) throw error;
    throw new CliError(error.code, error.message, { remedy: 'The run may have started: see `squall status`.' });
  }
}

/** Shows a run's progress until it ends, then its evidence and verdict. */
export async function watchRun(call: Call, run: RunView): Promise<RunView> {
  return showToEnd(call, run, showProgress(run));
}

async function showToEnd(call: Call, first: RunView, progress: Progress, abort?: AbortSignal): Promise<RunView> {
  const run = await followRun(call, first, { progress, abort }).finally(progress.close);
  if (!isJson()) print(resultLines(run).join('\n'));
  return run;
}

/** Starts a run and shows it to its end. A signal aborts the run and waits for its clean-up; a second one leaves. */
export async function performRun(call: Call, input: RunInput): Promise<RunView> {
  const abort = new AbortController();
  let live: { id: string; progress: Progress } | undefined;
  let signalledAt = 0;

  function onSignal(signal: NodeJS.Signals): void {
    if (!abort.signal.aborted) {
      signalledAt = Date.now();
      abort.abort(`stopped by ${signal === 'SIGINT' ? 'Ctrl-C' : signal}`);
      (live?.progress.warn ?? note)('Aborting the run and waiting for its clean-up. Ctrl-C again stops waiting.');
    } else if (signal === 'SIGINT' && Date.now() - signalledAt > ECHO_MS) {
      live?.progress.close();
      process.exit(showError(lostSight(live?.id ?? 'ID', 'you stopped waiting for its clean-up.')));
    }
  }

  // Before the request, so that there is no moment at which Ctrl-C leaves a run behind.
  for (const signal of SIGNALS) process.on(signal, onSignal);
  try {
    const run = await requestRun(call, input);
    live = { id: run.id, progress: showProgress(run) };
    return await showToEnd(call, run, live.progress, abort.signal);
  } finally {
    for (const signal of SIGNALS) process.off(signal, onSignal);
  }
}
