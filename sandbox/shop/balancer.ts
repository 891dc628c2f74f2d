import { type Answer, answer, get } from './http.ts';

const TRIES = 3;
const TRY_TIMEOUT_MS = 1500;
const HEALTH_TIMEOUT_MS = 400;
const PROBE_EVERY_MS = 500;

export interface Backend {
  id: string;
  url: string;
}

export type Observer = (hostId: string, status: number, ms: number) => void;

/** The shop's strength: a host that is dead, frozen or full costs a retry, and no error. */
export class Balancer {
  #backends: (Backend & { inFlight: number; lastUsed: number; healthy: boolean })[] = [];

  constructor(backends: Backend[]) {
    this.replace(backends);
    setInterval(() => this.#probeEjected(), PROBE_EVERY_MS);
  }

  /** A backend that stays keeps what is known of it. */
  replace(backends: Backend[]): void {
    const known = new Map(this.#backends.map((backend) => [backend.url, backend]));
    this.#backends = backends.map(
      (backend) => known.get(backend.url) ?? { ...backend, inFlight: 0, lastUsed: 0, healthy: true },
    );
  }

  /** Tries the least busy host first. A 500 is passed on, since the host may have acted on the request. */
  async send(path: string, traceparent?: string, userAgent?: string, observe?: Observer): Promise<Answer> {
    const untried = new Set(this.#backends);
    for (let tries = 0; tries < TRIES; tries++) {
      const [backend] = [...untried]
        .filter(({ healthy }) => healthy)
        .sort((a, b) => a.inFlight - b.inFlight || a.lastUsed - b.lastUsed);
      if (!backend) break;
      untried.delete(backend);
      const startedAt = performance.now();
      backend.lastUsed = startedAt;
      backend.inFlight++;
      const timeoutMs = path === '/health' ? HEALTH_TIMEOUT_MS : TRY_TIMEOUT_MS;
      const reply = await get(backend.url + path, timeoutMs, traceparent, userAgent).catch(() => undefined);
      backend.inFlight--;
      observe?.(backend.id, reply?.status ?? 502, performance.now() - startedAt);
      if (!reply) backend.healthy = false;
      else if (reply.status !== 503) return reply;
    }
    return answer(503, { error: 'No host could take the request.' });
  }

  #probeEjected(): void {
    for (const backend of this.#backends.filter(({ healthy }) => !healthy)) {
      get(`${backend.url}/health`, TRY_TIMEOUT_MS).then(
        ({ status }) => (backend.healthy ||= status === 200),
        () => {},
      );
    }
  }
}
