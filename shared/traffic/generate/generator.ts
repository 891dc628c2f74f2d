import type { LookupFunction } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import type { GeneratedTraffic } from '../experiment/protocol.ts';
import { isWriteRequest, type RequestSpec } from '../experiment/request-spec.ts';
import { ClientPool } from './client-pool.ts';
import { formatRequestError } from './request-options.ts';

/** After a stall of this process, requests that are overdue by more than this are dropped, to prevent a burst. */
const MAX_CATCH_UP_MS = 250;

export interface GeneratedResult {
  /** An index into `traffic.requests`. */
  index: number;
  request: RequestSpec;
  startedAt: number;
  latencyMs: number;
  /** Absent when the request succeeded. */
  error?: string;
}

export interface GeneratorOptions {
  lookup: LookupFunction;
  signal?: AbortSignal;
  onStart(startedAt: number): void;
  onResult(result: GeneratedResult): void;
}

function findStatusError({ statuses }: RequestSpec, status: number): string | undefined {
  return (statuses ? statuses.includes(status) : status >= 200 && status < 400) ? undefined : `status ${status}`;
}

/** Sends `traffic.requests` in turn until `signal` aborts. The pacing is open-loop: no request waits for a response. */
export async function generateTraffic(traffic: GeneratedTraffic, options: GeneratorOptions): Promise<void> {
  const requests = [...traffic.requests.entries()].filter(
    ([, request]) => traffic.allowWrites || !isWriteRequest(request),
  );
  if (requests.length === 0) throw new Error('Every request is a write, and observe mode sends no writes.');
  const pools = new Map<string, ClientPool>();

  async function sendRequest(index: number, request: RequestSpec, sequenceNumber: number): Promise<void> {
    const key = ClientPool.getKey(request);
    const pool = pools.get(key) ?? new ClientPool(traffic.timeoutMs, options.lookup);
    pools.set(key, pool);
    const [startedAt, timerStart] = [Date.now(), performance.now()];
    options.onStart(startedAt);
    const error = await pool
      .send(request, sequenceNumber)
      .then((status) => findStatusError(request, status), formatRequestError);
    options.onResult({ index, request, startedAt, latencyMs: performance.now() - timerStart, error });
  }

  const intervalMs = 1000 / traffic.rate;
  let dueAt = performance.now();
  for (let round = 0; !options.signal?.aborted; round++) {
    for (const [index, request] of requests) {
      // Each request moves to the next client in each round, so it reaches every address.
      void sendRequest(index, request, round + index);
      dueAt = Math.max(dueAt + intervalMs, performance.now() - MAX_CATCH_UP_MS);
      // At a fixed phase, a round-robin balancer with other regular clients can send every request to one replica.
      const waitMs = dueAt + Math.random() * intervalMs - performance.now();
      if (waitMs >= 1) await sleep(waitMs);
    }
  }
  for (const pool of pools.values()) pool.close();
}
