import type { AgentOptions } from 'node:https';
import { isIP, type LookupFunction } from 'node:net';
import { TRAFFIC_USER_AGENT } from '../../protocol/probes.ts';
import { isWriteRequest, type RequestSpec } from '../experiment/request-spec.ts';
import { Sender } from '../replay/sender.ts';
import { getSecureContext, rotateLookup } from './request-options.ts';

const MIN_CLIENT_COUNT = 8;
/** A client then reconnects, so that traffic tests new connections, follows DNS and returns to a recovered address. */
const REQUESTS_PER_SESSION = 10;

interface Session {
  sender: Sender;
  remainingCount: number;
  pendingCount: number;
}

/** Simulates several clients of one origin. Each prefers a different address, and keeps its connections alive. */
export class ClientPool {
  readonly #sessions = new Map<number, Session>();
  readonly #timeoutMs: number;
  readonly #lookup: LookupFunction;
  #clientCount = MIN_CLIENT_COUNT;

  constructor(timeoutMs: number, lookup: LookupFunction) {
    this.#timeoutMs = timeoutMs;
    this.#lookup = lookup;
  }

  /** Requests with the same key can share connections. */
  static getKey({ url, ca, headers }: RequestSpec): string {
    return JSON.stringify([new URL(url).origin, ca, headers?.host]);
  }

  /** Resolves with the status. `request` has its secrets and `ca` resolved. */
  async send(request: RequestSpec, sequenceNumber: number): Promise<number> {
    const { url, method = 'GET', headers, body = '' } = request;
    const { pathname, search } = new URL(url);
    // Targets recognise the generated requests by it.
    const userAgent = [headers?.['user-agent'], TRAFFIC_USER_AGENT].filter(Boolean).join(' ');
    const outgoing = {
      method,
      target: pathname + search,
      headers: Object.entries({ ...headers, 'user-agent': userAgent }).flat(),
      body: Buffer.from(body),
      missing: [],
    };
    const clientIndex = sequenceNumber % this.#clientCount;
    // A write cannot be retried after a keep-alive race, so it gets a new connection.
    const isWrite = isWriteRequest(request);
    const session = isWrite ? this.#createSession(request, clientIndex, 1) : this.#getSession(request, clientIndex);
    session.remainingCount--;
    session.pendingCount++;
    try {
      return (await session.sender.send(outgoing, 0, !isWrite)).status;
    } finally {
      if (--session.pendingCount === 0 && session.remainingCount === 0) session.sender.close();
    }
  }

  close(): void {
    for (const { sender } of this.#sessions.values()) sender.close();
  }

  #getSession(request: RequestSpec, clientIndex: number): Session {
    const current = this.#sessions.get(clientIndex);
    if (current?.remainingCount) return current;
    // First sessions differ in length, so that clients do not all reconnect at once.
    const requestCount = current ? REQUESTS_PER_SESSION : 1 + (clientIndex % REQUESTS_PER_SESSION);
    const session = this.#createSession(request, clientIndex, requestCount);
    this.#sessions.set(clientIndex, session);
    return session;
  }

  #createSession(request: RequestSpec, clientIndex: number, requestCount: number): Session {
    const hostname = request.headers?.host?.replace(/:\d+$/, '');
    const options: AgentOptions = {
      lookup: rotateLookup(this.#lookup, clientIndex, (addressCount) => {
        this.#clientCount = Math.ceil(MIN_CLIENT_COUNT / addressCount) * addressCount;
      }),
      // Most clients try the next address when one refuses the connection, and wait when one does not respond.
      autoSelectFamily: true,
      autoSelectFamilyAttemptTimeout: 2 * this.#timeoutMs,
      secureContext: getSecureContext(request),
      ...(hostname && !isIP(hostname) && { servername: hostname }),
    };
    const sender = new Sender(new URL(request.url).origin, this.#timeoutMs, options);
    return { sender, remainingCount: requestCount, pendingCount: 0 };
  }
}
