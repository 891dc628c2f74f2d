import type { LookupFunction } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Entry, type HttpResponse, routeOf } from '../calls.ts';
import { compareAnswers } from '../compare/answers.ts';
import { IgnoreRules, pathText } from '../compare/ignore.ts';
import type { Change } from '../compare/values.ts';
import { editBytes } from '../fields.ts';
import type { Numbered } from '../har/read-file.ts';
import type { CallSheet } from '../mock/match.ts';
import type { Mocks } from '../mock/mocks.ts';
import { isWrite, type Outgoing, outgoingOf, retraced, type Supplies, withoutSupplies } from './request.ts';
import { type Pace, Schedule } from './schedule.ts';
import { Sender } from './sender.ts';

/** Long enough for a time in whole seconds to change. */
const LEARNING_GAP_MS = 1050;
const MOST_LEARNED = 1000;
const LEAST_BODY_LIMIT = 2 ** 20;
const UNKNOWN_BODY_LIMIT = 0;
export const WRITES_SKIPPED = 'it may write, and writes are not allowed';

export interface ReplaySettings extends Pace, Partial<Supplies> {
  to: string;
  timeoutMs: number;
  allowWrites?: boolean;
  /** In lower case. */
  compareHeaders?: string[];
  ignore?: string[];
  learn?: boolean;
  mocks?: Mocks;
  lookup?: LookupFunction;
}

export interface Result {
  number: number;
  entry: Entry;
  matched: boolean;
  startedAt: number;
  ms: number;
  /** Absent when there was no answer, and `error` then says why. */
  response?: HttpResponse;
  error?: string;
  changes: Change[];
  calls?: CallSheet;
  missingSecrets: string[];
}

export interface Observer {
  started?(at: number): void;
  result(result: Result): void;
  skipped(number: number, why: string): void;
}

type Attempt = Pick<Result, 'ms' | 'response' | 'error' | 'calls' | 'missingSecrets'>;

export class Replayer {
  /** Ignore rules for what changed between two replays of a request. */
  readonly learned = new Set<string>();
  readonly #settings: ReplaySettings;
  readonly #observer: Observer;
  readonly #sender: Sender;
  readonly #schedule: Schedule;
  readonly #ignored: IgnoreRules;
  readonly #hide: (text: string) => string;

  constructor(settings: ReplaySettings, observer: Observer) {
    this.#settings = settings;
    this.#observer = observer;
    this.#sender = new Sender(settings.to, settings.timeoutMs, { lookup: settings.lookup });
    this.#schedule = new Schedule(settings);
    this.#ignored = new IgnoreRules(settings.ignore);
    this.#hide = withoutSupplies(settings);
  }

  /** Resolves, with how many there were, once the last request has started. */
  async play(entries: AsyncIterable<Numbered>): Promise<number> {
    const { allowWrites, mocks, headers } = this.#settings;
    let started = 0;
    this.#schedule.rewind();
    for await (const item of entries) {
      const writes = 'entry' in item && isWrite(item.entry.request, headers);
      if ('unusable' in item) this.#observer.skipped(item.number, item.unusable);
      else if (writes && !allowWrites) this.#observer.skipped(item.number, WRITES_SKIPPED);
      else {
        const { entry, number } = item;
        // A call with no trace can be told from another request's only when there is no other request.
        const alone = Boolean(mocks) && (entry.untied > 0 || entry.calls.some(({ tiedBy }) => tiedBy === 'timing'));
        await this.#schedule.start({ entry, alone, ordered: writes }, () => this.#replay(entry, number));
        started++;
      }
    }
    return started;
  }

  async finish(): Promise<void> {
    await this.#schedule.finished();
    this.#sender.close();
  }

  async #replay(entry: Entry, number: number): Promise<void> {
    const startedAt = Date.now();
    this.#observer.started?.(startedAt);
    const first = await this.#attempt(entry);
    const { response, calls } = first;
    const changesIn = (): Change[] => (response ? this.#compare(entry, entry.response, response) : []);
    let changes = changesIn();
    if (this.#settings.learn && response?.status === entry.response.status && changes.length > 0) {
      await sleep(LEARNING_GAP_MS);
      const { response: again } = await this.#attempt(entry);
      if (again?.status === response.status) this.#learn(entry, this.#compare(entry, response, again));
      changes = changesIn();
    }
    const matched = response !== undefined && changes.length === 0 && !calls?.misses.length;
    for (const change of changes) if (typeof change.actual === 'string') change.actual = this.#hide(change.actual);
    this.#observer.result({ ...first, startedAt, number, entry, matched, changes });
  }

  #compare({ request }: Entry, expected: HttpResponse, actual: HttpResponse): Change[] {
    return compareAnswers(expected, actual, this.#settings.compareHeaders ?? [], this.#ignored.for(request.target));
  }

  /** Only a value that stays of its kind. A field that comes and goes, or a whole body that changes, is no id or time. */
  #learn({ request }: Entry, changes: Change[]): void {
    for (const { path, expected, actual } of changes) {
      const isValue = typeof expected === typeof actual && ['string', 'number'].includes(typeof actual);
      if (!isValue || path.length < 2 || this.learned.size >= MOST_LEARNED) continue;
      const rule = `${routeOf(request.target)} ${pathText(path, () => '*')}`;
      this.learned.add(rule);
      this.#ignored.add(rule);
    }
  }

  async #attempt(entry: Entry): Promise<Attempt> {
    const { mocks, headers = [], secrets = {} } = this.#settings;
    let plain: Outgoing;
    try {
      plain = outgoingOf(entry.request, { headers, secrets });
    } catch (error) {
      return { ms: 0, error: (error as Error).message, missingSecrets: [] };
    }
    if (!mocks) return this.#send(entry, plain);
    const { outgoing, trace, recorded } = retraced(plain, mocks.traceHeader);
    const [attempt, calls] = await mocks.during(entry, trace, () => this.#send(entry, outgoing));
    const { body, headers: answered } = attempt.response ?? {};
    if (attempt.response && body?.bytes && answered && trace && recorded) {
      // Services echo the id, and the recording has the old one.
      const restore = (text: string): string => text.replaceAll(trace, () => recorded);
      body.bytes = editBytes(body.bytes, restore);
      attempt.response.headers = answered.map(restore);
    }
    return { ...attempt, calls };
  }

  async #send({ request, response: { body } }: Entry, outgoing: Outgoing): Promise<Attempt> {
    // With no recorded bytes to compare it with, a digest of the answer is enough.
    const limit = body.bytes ? Math.max(LEAST_BODY_LIMIT, 4 * body.size) : UNKNOWN_BODY_LIMIT;
    const startedAt = performance.now();
    const outcome = await this.#sender.send(outgoing, limit, !isWrite(request, outgoing.headers)).then(
      (response) => ({ response }),
      (error: NodeJS.ErrnoException) => ({ error: error.message || String(error.code) }),
    );
    return { ...outcome, ms: performance.now() - startedAt, missingSecrets: outgoing.missing };
  }
}
