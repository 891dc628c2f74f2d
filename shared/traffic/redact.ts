import type { RawHeaders } from '../proxy/message.ts';
import { digestIfUnreadable } from './bodies.ts';
import { type Body, type Call, type Entry, type HttpExchange, REDACTED, type RedisExchange } from './calls.ts';
import { asBytes, editFields, type FieldEditor, sticky } from './fields.ts';
import { encodeResp, RespReader } from './resp.ts';
import { atOnce, replacing, type Sliced } from './slices.ts';

const SECRET_TEXT =
  /passw(or)?d|passphrase|passcode|secret|token$|(access|refresh|auth|api)tokens|(api|access|private|subscription|signing|encryption|master|account|license|functions|app)key|authorization|cookie|credential|signature|session(id|key)?$|sessid|[cx]srf|cardnumber|creditcard|samlresponse|codeverifier/;
const SECRET_WORD = /(^| )(pwd|pass|auth|token|sig|jwt|otp|pin|cvv|cvc|ssn|sid)( |$)/;
const JWT_START = /eyJ(?<=(?:^|[^a-z]|%\w\w|\\\w)eyJ)/g;
const jwtEnd = sticky(/[\w-]{8,}\.[\w-]{8,}\.[\w-]*/y);
const wordEnd = sticky(/[\w-]*/y);
/** Secrets that are known by their shape: a text that must be there, what comes before one, and where it ends. */
const SHAPES: [string, RegExp, (text: string, from: number) => number][] = [
  ['earer', /\b[Bb]earer(?: |%20)/g, sticky(/[\w.~+/=-]{16,}/y)],
  ['@', /:(?:\\?\/){2}[^\s/:@"]{0,64}:/g, sticky(/[^\s/"]{1,200}(?=@)/y)],
  ['PRIVATE KEY', /BEGIN [A-Z ]{0,20}PRIVATE KEY-----/g, sticky(/[^-"]*/y)],
];
/** Text with none of these has no field and no such shape, which is so for most headers. */
const MAY_HOLD_ONE = /["=<%@]|eyJ|earer|KEY-/;
/** They name a secret's header or scheme, and hold none. */
const HARMLESS = /^access-control-/i;
const ADMINISTRATION = /^(acl|config|migrate)$/i;
const NAMES_REMEMBERED = 5000;

export interface RedactionRules {
  /** More names to redact. */
  redact?: string[];
  /** Names to leave as they are. */
  keep?: string[];
}

/** `X-Api-Key`, `api_key` and `apiKey` differ only in how they are written. */
export const foldName = (name: string): string => name.toLowerCase().replace(/[-_. ]/g, '');

export function looksSecret(name: string): boolean {
  const words = name.replace(/([a-z\d])([A-Z])/g, '$1 $2').replace(/[^a-z]+/gi, ' ');
  const lower = words.toLowerCase();
  return !HARMLESS.test(name) && (SECRET_WORD.test(lower) || SECRET_TEXT.test(lower.replaceAll(' ', '')));
}

export class Redactor {
  readonly #rules = new Map<string, boolean>();
  readonly #known = new Map<string, boolean>();
  readonly #editor: FieldEditor = (name, syntax) => {
    // In a URL, `key` is nearly always an API key.
    const secret = syntax === 'query' && name === 'key' ? (this.#rules.get(name) ?? true) : this.#isSecret(name);
    return secret ? (syntax === 'json' ? `"${REDACTED}"` : REDACTED) : undefined;
  };

  constructor({ redact = [], keep = [] }: RedactionRules = {}) {
    for (const name of keep) this.#rules.set(foldName(asBytes(name)), false);
    for (const name of redact) this.#rules.set(foldName(asBytes(name)), true);
  }

  /** Each character is one byte. */
  text(text: string): string {
    return MAY_HOLD_ONE.test(text) ? atOnce(this.#text(text)) : text;
  }

  *entry(entry: Entry): Sliced<Entry> {
    const calls: Call[] = [];
    // A transaction's values come back with its EXEC, which names no key.
    let queuedSecret = false;
    for (const call of entry.calls) {
      if ('request' in call) calls.push(yield* this.#http(call));
      else {
        const ends = call.command[0] === 'EXEC';
        calls.push(this.redis(call, ends && queuedSecret));
        queuedSecret &&= !ends;
        queuedSecret ||= call.reply === '+QUEUED\r\n' && call.command.some((word) => this.#hidesValues(word));
      }
    }
    return { ...(yield* this.#http(entry)), calls };
  }

  redis<Exchange extends Pick<RedisExchange, 'command' | 'reply'>>(exchange: Exchange, hidesReply = false): Exchange {
    const [name = '', key = '', ...rest] = exchange.command;
    const hidesValues = (word: string): boolean => this.#hidesValues(word);
    const hidesAll = ADMINISTRATION.test(name) || hidesValues(key);
    const redactAll = (words: string[], all: boolean): string[] =>
      words.map((word, at) => (all || hidesValues(words[at - 1] ?? '') ? REDACTED : this.#redisWord(word)));
    const tokens = new RespReader(Infinity).read(Buffer.from(exchange.reply, 'latin1')).flat();
    const bulks = tokens.filter(({ bulk }) => bulk !== undefined);
    const values = redactAll(
      bulks.map(({ bulk }) => bulk as string),
      hidesReply || hidesAll || rest.some(hidesValues),
    );
    for (const [at, token] of bulks.entries()) token.bulk = values[at];
    const command = [name, this.#redisWord(key), ...redactAll(rest, hidesAll)].slice(0, exchange.command.length);
    return { ...exchange, command, reply: encodeResp(tokens) };
  }

  /** The key itself is the secret in `session:4f2a`, and the value is in `user:7:password`. */
  #hidesValues(word: string): boolean {
    return word.length <= 200 && this.#isSecret(word.split(':').at(-1) ?? '');
  }

  #redisWord(word: string): string {
    const parts = /^[\w.:{}-]{1,100}:\S{1,300}$/.test(word) ? word.split(':') : [];
    const at = parts.slice(0, -1).findIndex((part) => part === 'sess' || this.#isSecret(part));
    return at < 0 ? this.text(word) : [...parts.slice(0, at + 1), REDACTED].join(':');
  }

  *#text(original: string): Sliced<string> {
    let text = yield* editFields(original, this.#editor);
    for (const [hint, before, end] of SHAPES) {
      if (!text.includes(hint)) continue;
      text = yield* replacing(text, before, (_, after) => ({ value: REDACTED, end: end(text, after) }));
    }
    if (!text.includes('eyJ')) return text;
    return yield* replacing(text, JWT_START, ({ index: from }, after) => {
      const end = jwtEnd(text, after);
      // What only begins like a JWT is skipped whole, or a run of such beginnings would take quadratic time.
      return end > after ? { from, end, value: REDACTED } : { end: wordEnd(text, after) };
    });
  }

  *#http<Exchange extends HttpExchange>(exchange: Exchange): Sliced<Exchange> {
    const { request, response } = exchange;
    const [asked, answered] = [yield* this.#body(request.body), yield* this.#body(response.body)];
    return {
      ...exchange,
      request: { ...request, target: this.text(request.target), headers: this.#headers(request.headers), body: asked },
      response: { ...response, headers: this.#headers(response.headers), body: answered },
    };
  }

  *#body(seen: Body): Sliced<Body> {
    const body = digestIfUnreadable(seen);
    const { bytes } = body;
    if (!bytes?.length) return body;
    const text = bytes.toString('latin1');
    const edited = yield* this.#text(text);
    return edited === text ? body : { ...body, bytes: Buffer.from(edited, 'latin1') };
  }

  #headers(headers: RawHeaders): RawHeaders {
    return headers.map((item, at) => {
      if (at % 2 === 0) return item;
      const name = headers[at - 1] as string;
      if (this.#isSecret(name)) return REDACTED;
      return this.#rules.size > 0 && this.#rules.has(foldName(name)) ? item : this.text(item);
    });
  }

  #isSecret(name: string): boolean {
    let secret = this.#known.get(name);
    if (secret === undefined) {
      if (this.#known.size >= NAMES_REMEMBERED) this.#known.clear();
      secret = this.#rules.get(foldName(name)) ?? looksSecret(name);
      // A copy, because a slice would keep its whole body in memory.
      this.#known.set(Buffer.from(name).toString(), secret);
    }
    return secret;
  }
}
