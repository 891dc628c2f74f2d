import type { Decision, OpaqueTap } from '../../proxy/hooks.ts';
import type { RequestHead } from '../../proxy/message.ts';
import { type Call, type RedisExchange, traceOf } from '../calls.ts';
import { noCounts, type RecordingCounts } from '../har/notes.ts';
import { entryText } from '../har/write.ts';
import type { RecorderSettings } from '../options.ts';
import { Redactor } from '../redact.ts';
import { betweenTraffic } from '../slices.ts';
import { Backlog, type Store } from './backlog.ts';
import { HttpCapture } from './http-capture.ts';
import { redisTap } from './redis-tap.ts';
import { Unseen } from './unseen.ts';

const BACKLOG_BYTES = 32 * 2 ** 20;
/** What an exchange is taken to cost besides its bodies. */
const HEAD_BYTES = 1024;
/** How long an entry waits for calls that outlast its answer. */
const LATE_CALL_MS = 5000;

type Tie = Pick<Call, 'port' | 'tiedBy'>;

/** A request that the service is serving. One that is not recorded still makes the timing of calls ambiguous. */
interface Serving {
  trace: string | undefined;
  /** Unset when it is not, or no longer, recorded. */
  capture?: HttpCapture;
  calls: (Tie & { made?: HttpCapture | RedisExchange })[];
  unfinished: number;
  untied: number;
  bytes: number;
  late?: NodeJS.Timeout;
  hold(bytes: number): boolean;
}

/** Watches what passes the proxies in front of a service and behind it. No traffic waits for it. */
export class Recorder {
  readonly counts: RecordingCounts = noCounts();
  readonly backlog: Backlog;
  readonly unseen = new Unseen();
  readonly #settings: RecorderSettings;
  readonly #redactor: Redactor;
  readonly #serving = new Set<Serving>();
  /** Answered, with calls still under way. */
  readonly #lingering = new Set<Serving>();

  constructor(settings: RecorderSettings, store: Store) {
    this.#settings = settings;
    this.#redactor = new Redactor(settings);
    this.backlog = new Backlog(store, this.counts, BACKLOG_BYTES + 3 * settings.mostBodyBytes);
  }

  /** A request to the service. One that is not `wanted` is only followed. */
  entry(request: RequestHead, wanted = true): Decision {
    const { traceHeader, samplePercent, mostBodyBytes } = this.#settings;
    const serving: Serving = {
      trace: traceOf(request.headers, traceHeader),
      calls: [],
      unfinished: 0,
      untied: 0,
      bytes: 0,
      hold: (bytes) => this.#hold(serving, bytes),
    };
    this.#serving.add(serving);
    const end = (whole: boolean): void => {
      this.#serving.delete(serving);
      if (!whole) {
        this.unseen.lostOne();
        this.#discard(serving, 'incomplete');
      } else if (serving.unfinished === 0) this.#finish(serving);
      else {
        this.#lingering.add(serving);
        serving.late = setTimeout(() => this.#finish(serving), LATE_CALL_MS).unref();
      }
    };
    if (!wanted) return { tap: { end } };
    if (Math.random() * 100 < samplePercent) serving.capture = new HttpCapture(request, mostBodyBytes, serving, end);
    else this.counts.notSampled++;
    serving.hold(HEAD_BYTES);
    return { tap: serving.capture ?? { end } };
  }

  /** A request that the service makes. */
  call(request: RequestHead, port: number): Decision | undefined {
    const begun = this.#beginCall(port, traceOf(request.headers, this.#settings.traceHeader));
    if (!begun) return undefined;
    const tap: HttpCapture = new HttpCapture(request, this.#settings.mostBodyBytes, begun.serving, (whole) =>
      begun.done(whole ? tap : undefined),
    );
    return { tap };
  }

  /** A connection that is not HTTP. With a port it is one that the service made, and may be to Redis. */
  opaque(port?: number): OpaqueTap | undefined {
    const unreadable = (): void => void this.counts.unreadConnections++;
    if (port !== undefined)
      return redisTap(this.#settings.mostBodyBytes, () => this.#beginCall(port)?.done, unreadable);
    unreadable();
    return { fromClient() {}, fromServer() {}, end: this.unseen.open() };
  }

  /** Requests under way are left out, since their later calls would go unseen. */
  stop(): Promise<void> {
    for (const serving of this.#serving) this.#discard(serving, 'incomplete');
    for (const serving of this.#lingering) this.#finish(serving);
    return this.backlog.drain();
  }

  #beginCall(
    port: number,
    trace?: string,
  ): { serving: Serving; done(made?: HttpCapture | RedisExchange): void } | undefined {
    const open = [...this.#serving];
    const named = trace ? open.filter((one) => one.trace === trace) : [];
    // A service starts a trace of its own for a request that came with none.
    const candidates = named.length > 0 ? named : open.filter((one) => !trace || !one.trace);
    const [serving] = candidates;
    if (!serving) return void this.counts.backgroundCalls++;
    if (candidates.length > 1 || (named.length === 0 && this.unseen.possible)) {
      if (candidates.some(({ capture }) => capture)) this.counts.untiedCalls++;
      for (const one of candidates) one.untied++;
      return undefined;
    }
    if (!serving.hold(HEAD_BYTES)) return undefined;
    const call: Serving['calls'][number] = { port, tiedBy: named.length > 0 ? 'header' : 'timing' };
    serving.calls.push(call);
    serving.unfinished++;
    const done = (made?: HttpCapture | RedisExchange): void => {
      if (made && 'reply' in made)
        serving.hold(made.command.reduce((sum, word) => sum + word.length, made.reply.length));
      call.made = made;
      if (--serving.unfinished === 0 && serving.late) this.#finish(serving);
    };
    return { serving, done };
  }

  #hold(serving: Serving, bytes: number): boolean {
    if (!serving.capture) return false;
    if (this.backlog.reserve(bytes)) serving.bytes += bytes;
    else this.#discard(serving, 'dropped');
    return serving.capture !== undefined;
  }

  #discard(serving: Serving, why: 'dropped' | 'incomplete'): void {
    if (!serving.capture) return;
    this.counts[why]++;
    this.backlog.reserve(-serving.bytes);
    serving.capture = undefined;
    serving.calls = [];
  }

  #finish(serving: Serving): void {
    const { capture, bytes } = serving;
    clearTimeout(serving.late);
    this.#lingering.delete(serving);
    if (!capture) return;
    serving.capture = undefined;
    const made = serving.calls.flatMap(({ made, ...tie }) => (made ? { made, tie } : []));
    const lost = serving.calls.length - made.length;
    this.counts.untiedCalls += lost;
    const text = async (): Promise<string> => {
      const calls: Call[] = [];
      for (const { made: one, tie } of made) calls.push({ ...('reply' in one ? one : await one.exchange()), ...tie });
      const seen = { ...(await capture.exchange()), calls, untied: serving.untied + lost };
      const entry = await betweenTraffic(this.#redactor.entry(seen));
      for (const one of [entry, ...entry.calls]) {
        if ('request' in one)
          this.counts.digested += [one.request, one.response].filter(({ body }) => body.sha256).length;
      }
      return entryText(entry);
    };
    this.backlog.add({ bytes, calls: made.length, text });
  }
}
