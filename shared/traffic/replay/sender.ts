import http from 'node:http';
import https from 'node:https';
import { endpointOf } from '../../proxy/endpoint.ts';
import { formatDuration } from '../../units/duration.ts';
import { BodyCollector } from '../bodies.ts';
import { firstHeader, type HttpResponse } from '../calls.ts';
import type { Outgoing } from './request.ts';

/** Sends to one address, whatever a request or an answer names. It follows no redirect and retries no status. */
export class Sender {
  readonly #to: URL;
  readonly #timeoutMs: number;
  readonly #client: typeof http | typeof https;
  readonly #agent: http.Agent;

  constructor(to: string, timeoutMs: number, agentOptions: https.AgentOptions) {
    this.#to = new URL(to);
    this.#timeoutMs = timeoutMs;
    this.#client = this.#to.protocol === 'https:' ? https : http;
    this.#agent = new this.#client.Agent({ keepAlive: true, ...agentOptions });
  }

  /** Rejects when no whole answer comes in time. `repeatable` allows another try if an idle connection had been closed. */
  send(outgoing: Outgoing, mostBodyBytes: number, repeatable: boolean): Promise<HttpResponse> {
    return this.#sendUntil(outgoing, mostBodyBytes, repeatable, performance.now() + this.#timeoutMs);
  }

  #sendUntil(outgoing: Outgoing, mostBodyBytes: number, repeatable: boolean, deadline: number): Promise<HttpResponse> {
    const { method, target, body } = outgoing;
    const host = firstHeader(outgoing.headers, 'host') ? [] : ['Host', this.#to.host];
    const length = body.length > 0 || /^(POST|PUT|PATCH)$/.test(method) ? ['Content-Length', String(body.length)] : [];
    const options = {
      ...endpointOf(this.#to),
      agent: this.#agent,
      method,
      path: this.#to.pathname.replace(/\/$/, '') + target,
      headers: [...host, ...outgoing.headers, ...length],
      maxHeaderSize: 128 * 1024,
    };
    return new Promise((resolve, reject) => {
      let answered = false;
      const request = this.#client.request(options, (response) => {
        answered = true;
        const collector = new BodyCollector(mostBodyBytes);
        const { statusCode: status = 0, statusMessage: reason = '', rawHeaders: headers } = response;
        response.on('data', (data: Buffer) => collector.add(data)).on('error', reject);
        response.on('end', async () => resolve({ status, reason, headers, body: await collector.finish(headers) }));
      });
      const late = (): unknown =>
        request.destroy(new Error(`no whole answer within ${formatDuration(this.#timeoutMs)}`));
      const timer = setTimeout(late, Math.max(1, deadline - performance.now()));
      request.on('error', (error: NodeJS.ErrnoException) => {
        const wasClosed = error.code === 'ECONNRESET' || error.code === 'EPIPE';
        if (!(repeatable && !answered && request.reusedSocket && wasClosed)) return reject(error);
        // The server has probably closed the other idle connections too, and the retry needs a new one.
        for (const socket of Object.values(this.#agent.freeSockets).flat()) socket?.destroy();
        resolve(this.#sendUntil(outgoing, mostBodyBytes, false, deadline));
      });
      request.on('close', () => {
        clearTimeout(timer);
        if (!answered) reject(new Error('the connection ended without an answer'));
      });
      request.end(body);
    });
  }

  close(): void {
    this.#agent.destroy();
  }
}
