import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { Worker } from 'node:worker_threads';
import { packagePath } from '../../shared/package-path.ts';

export interface WorkerSetup {
  file: string;
  exportName: string;
  compileCache: string;
}

export interface WorkOrder {
  json: string;
  context: Record<string, string>;
  deadline: number;
}

export interface FunctionError {
  errorType: string;
  errorMessage: string;
}

export type Invocation = { json: string } | { error: FunctionError };

/** One execution environment: a worker thread that serves one invocation at a time. */
export interface Environment {
  /** Resolves once the code has loaded, or has failed to. */
  ready: Promise<unknown>;
  run(order: WorkOrder): Promise<Invocation>;
  alive(): boolean;
  destroy(): void;
}

const LOAD_LIMIT_MS = 60_000;

export function startEnvironment(
  setup: WorkerSetup,
  settings: { env: Record<string, string>; memoryMb: number; log(line: string): void },
): Environment {
  const worker = new Worker(packagePath('dist/sandbox/lambda-worker.js'), {
    workerData: setup,
    env: settings.env,
    execArgv: [],
    stdout: true,
    stderr: true,
    resourceLimits: { maxOldGenerationSizeMb: settings.memoryMb, maxYoungGenerationSizeMb: 12 },
  });
  for (const input of [worker.stdout, worker.stderr]) createInterface({ input }).on('line', settings.log);

  const ended = new AbortController();
  const end = (errorType: string, errorMessage: string): void => {
    ended.abort({ errorType, errorMessage } satisfies FunctionError);
    void worker.terminate();
  };
  worker.on('error', (error: Error) => {
    settings.log(String(error.stack));
    end(error.name, error.message);
  });
  worker.on('exit', () => end('Runtime.ExitError', 'Runtime exited without providing a reason'));

  const slowStart = setTimeout(() => end('Sandbox.Timedout', 'The function did not load'), LOAD_LIMIT_MS);
  return {
    ready: once(worker, 'message', { signal: ended.signal })
      .catch(() => {})
      .finally(() => clearTimeout(slowStart)),
    async run(order) {
      const timer = setTimeout(() => end('Sandbox.Timedout', 'Task timed out'), order.deadline - Date.now());
      worker.postMessage(order);
      try {
        return (await once(worker, 'message', { signal: ended.signal }))[0];
      } catch {
        return { error: ended.signal.reason };
      } finally {
        clearTimeout(timer);
      }
    },
    alive: () => !ended.signal.aborted,
    destroy: () => end('Runtime.ExitError', 'Runtime exited with error: signal: killed'),
  };
}
