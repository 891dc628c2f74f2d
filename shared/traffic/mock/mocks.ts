import { once } from 'node:events';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import type { Answer, Decision } from '../../proxy/hooks.ts';
import { type RequestHead, withoutHeaders } from '../../proxy/message.ts';
import { startProxy } from '../../proxy/proxy.ts';
import { BodyCollector, digestIfUnreadable } from '../bodies.ts';
import { type Call, type Entry, traceOf } from '../calls.ts';
import { commandOf, housekeepingReply, RespReader } from '../resp.ts';
import { type Asked, CallSheet, type Miss, missOf } from './match.ts';

const MOST_BODY_BYTES = 64 * 2 ** 20;
const MOST_STRAYS = 20;
const LOOPBACK = '127.0.0.1';
const NO_MATCH = 'Squall has no recorded call that matches this one';

/** Answers a service's calls from the entries that are being replayed. It knows no dependency's address. */
export class Mocks {
  /** The first few calls that came while no request was being replayed. */
  readonly strays: Miss[] = [];
  readonly traceHeader: string;
  readonly #threshold: number;
  readonly #open = new Map<CallSheet, string | undefined>();
  readonly #closers: (() => unknown)[] = [];

  constructor(traceHeader: string, threshold: number) {
    this.traceHeader = traceHeader;
    this.#threshold = threshold;
  }

  /** Stands in, on a loopback port, for the dependency that was recorded on `recordedPort`. */
  async listen(recordedPort: number, port: number): Promise<number> {
    const redis = createServer({ noDelay: true }, (socket) => this.#serveRedis(socket, recordedPort));
    await once(redis.listen(0, LOOPBACK), 'listening');
    this.#closers.push(() => redis.close());
    // The proxy answers HTTP itself, and passes on whatever else comes.
    const proxy = await startProxy({
      listen: { host: LOOPBACK, port },
      upstream: () => ({ host: LOOPBACK, port: (redis.address() as AddressInfo).port }),
      decide: (head) => this.#serveHttp(head, recordedPort),
    });
    this.#closers.push(() => proxy.close());
    return proxy.port;
  }

  /** Gives `send` a fresh copy of the entry's calls, which those that carry `trace` are answered from. */
  async during<T>(entry: Entry, trace: string | undefined, send: () => Promise<T>): Promise<[T, CallSheet]> {
    const sheet = new CallSheet(entry.calls, this.#threshold);
    this.#open.set(sheet, trace);
    return [await send().finally(() => this.#open.delete(sheet)), sheet];
  }

  async close(): Promise<void> {
    await Promise.all(this.#closers.splice(0).map((close) => close()));
  }

  #find(asked: Asked, trace?: string): Call | undefined {
    const open = [...this.#open];
    const named = trace ? open.filter(([, id]) => id === trace) : [];
    const candidates = named.length > 0 ? named : open.filter(([, id]) => !trace || !id);
    const [sheet] = candidates[0] ?? [];
    if (candidates.length === 1) return sheet?.take(asked);
    // Entries that are known to make untraced calls are replayed alone, so none of these recorded it.
    if (sheet) sheet.misses.push(missOf(asked));
    else if (this.strays.length < MOST_STRAYS) this.strays.push(missOf(asked));
    return undefined;
  }

  #serveHttp({ method, target, headers }: RequestHead, port: number): Decision {
    const collector = new BodyCollector(MOST_BODY_BYTES);
    const answer = (): Answer => {
      const request = { method, target, headers, origin: '', body: digestIfUnreadable(collector.finishNow(headers)) };
      const call = this.#find({ port, request }, traceOf(headers, this.traceHeader));
      if (!call || !('response' in call)) return { status: 502, body: Buffer.from(NO_MATCH) };
      const { status, headers: recorded, body } = call.response;
      if (!body.bytes)
        return { status: 502, body: Buffer.from('The answer to this call was not kept in the recording') };
      return {
        status,
        headers: body.stillEncoded ? recorded : withoutHeaders(recorded, ['content-encoding']),
        body: body.bytes,
      };
    };
    return { answer, tap: { requestBody: (data) => collector.add(data) } };
  }

  #serveRedis(socket: Socket, port: number): void {
    const reader = new RespReader(MOST_BODY_BYTES);
    const replyTo = (command: string[]): string => {
      const call = this.#find({ port, command });
      return call && 'reply' in call ? call.reply : `-ERR ${NO_MATCH}\r\n`;
    };
    socket.on('error', () => {});
    socket.on('data', (data: Buffer) => {
      try {
        const commands = reader.read(data).map(commandOf);
        socket.write(commands.map((command) => housekeepingReply(command) ?? replyTo(command)).join(''), 'latin1');
      } catch {
        this.#find({ port, command: ['Neither HTTP/1 nor Redis (such as TLS)'] });
        socket.destroy();
      }
    });
  }
}
