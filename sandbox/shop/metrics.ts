import { Agent, request } from 'node:http';

const KEEP_UNSENT_MS = 120_000;

export interface Datum {
  namespace: string;
  name: string;
  dimensions: Record<string, string>;
  /** The start of a second, in milliseconds. */
  at: number;
  values: number[];
}

/** Gathers raw values by the second, and posts each second to the local AWS once it is over. */
export class ShopMetrics {
  readonly #socketPath: string;
  readonly #agent = new Agent({ keepAlive: true });
  readonly #unsent = new Map<string, Datum>();

  constructor(socketPath: string) {
    this.#socketPath = socketPath;
    this.#scheduleFlush();
  }

  /** Without a host id, what the customer saw after all retries. */
  record(status: number, ms: number, hostId?: string): void {
    const at = Math.floor(Date.now() / 1000) * 1000;
    const dimensions = { Service: 'orders', ...(hostId && { InstanceId: hostId }) };
    const values = { Requests: 1, Errors: status >= 500 ? 1 : 0, Latency: Math.round(ms * 10) / 10 };
    for (const [name, value] of Object.entries(values)) {
      const key = `${at} ${name} ${hostId}`;
      const datum: Datum = this.#unsent.get(key) ?? { namespace: 'Shop', name, dimensions, at, values: [] };
      datum.values.push(value);
      this.#unsent.set(key, datum);
    }
  }

  #scheduleFlush(): void {
    setTimeout(() => this.#flush().then(() => this.#scheduleFlush()), 1010 - (Date.now() % 1000));
  }

  async #flush(): Promise<void> {
    const now = Date.now();
    const due = [...this.#unsent].filter(([, { at }]) => at + 1000 <= now);
    const sent = due.length > 0 && (await this.#post(due.map(([, datum]) => datum)));
    for (const [key, { at }] of due) if (sent || at < now - KEEP_UNSENT_MS) this.#unsent.delete(key);
  }

  #post(data: Datum[]): Promise<boolean> {
    const headers = { 'content-type': 'application/json' };
    const options = { socketPath: this.#socketPath, agent: this.#agent, method: 'POST', path: '/sandbox/metrics' };
    return new Promise((resolve) => {
      request({ ...options, headers }, (response) => resolve(Number(response.resume().statusCode) < 300))
        .on('error', () => resolve(false))
        .end(JSON.stringify(data));
    });
  }
}
