import { GUARD_TOMBSTONE, type LeaseLinks } from '../shared/protocol/lease.ts';
import { HEARTBEAT_INTERVAL_MS, type Report, reportKey } from '../shared/protocol/report.ts';
import { pause } from './ending.ts';
import { exchange, type Reply } from './http.ts';

type Body<R> = R extends Report ? Omit<R, 'format' | 'at'> : never;

const SEND_TIMEOUT_MS = 5000;
const MAX_WORDS = 2000;
// JSON holds no raw line break, so no report can contain a boundary line.
const BOUNDARY = 'squall-report';

async function untilAccepted(send: () => Promise<Reply>): Promise<void> {
  for (let pauseMs = 100; ; pauseMs = Math.min(2000, pauseMs * 2)) {
    const reply = await send().catch(() => undefined);
    if (reply && reply.status >= 200 && reply.status < 300) return;
    await pause(pauseMs);
  }
}

function formBody(fields: Record<string, string>, file: string): string {
  const part = (name: string, value: string, more = ''): string =>
    `--${BOUNDARY}\r\nContent-Disposition: form-data; name="${name}"${more}\r\n\r\n${value}\r\n`;
  const parts = Object.entries(fields).map(([name, value]) => part(name, value));
  // S3 ignores whatever follows the file.
  return `${parts.join('')}${part('file', file, '; filename="report"\r\nContent-Type: application/json')}--${BOUNDARY}--\r\n`;
}

/** Sends in order and in the background, with the lease's newest links, so nothing waits for the network. */
export class Reporter {
  /** Applied to every text of a report. */
  reword = (text: string): string => text;
  readonly #links: () => LeaseLinks;
  readonly #key: (phase: Report['phase'] | 'heartbeat') => string;
  #reports: Promise<void> = Promise.resolve();
  #tombstone: Promise<void> | undefined;

  constructor({ runId, step }: { runId: string; step: number }, hostId: string, links: () => LeaseLinks) {
    this.#links = links;
    this.#key = (phase) => reportKey(runId, step, hostId, phase);
  }

  send(report: Body<Report>): void {
    const file = JSON.stringify({ format: 1, at: Date.now(), ...report }, (_, value) =>
      typeof value === 'string' ? this.reword(value).slice(0, MAX_WORDS) : value,
    );
    this.#reports = this.#reports.then(() => untilAccepted(() => this.#upload(this.#key(report.phase), file)));
  }

  /** The control plane reverts a host whose uploads stop. */
  async sendHeartbeats(signal: AbortSignal): Promise<void> {
    for (await pause(HEARTBEAT_INTERVAL_MS, signal); !signal.aborted; await pause(HEARTBEAT_INTERVAL_MS, signal)) {
      await untilAccepted(() => this.#upload(this.#key('heartbeat'), '{}'));
    }
  }

  #upload(key: string, file: string): Promise<Reply> {
    const { url, fields } = this.#links().reports;
    const headers = { 'content-type': `multipart/form-data; boundary=${BOUNDARY}` };
    const body = formBody({ ...fields, key }, file);
    return exchange(url, { method: 'POST', headers, body, timeoutMs: SEND_TIMEOUT_MS });
  }

  stopEveryHost(): void {
    this.#tombstone ??= untilAccepted(() => {
      const { url, headers } = this.#links().stop;
      return exchange(url, { method: 'PUT', headers, body: GUARD_TOMBSTONE, timeoutMs: SEND_TIMEOUT_MS });
    });
  }

  async flush(withinMs: number): Promise<void> {
    await Promise.race([Promise.all([this.#reports, this.#tombstone]), pause(withinMs)]);
  }
}
