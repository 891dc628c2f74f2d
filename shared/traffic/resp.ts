/** One line of Redis's protocol, and the string that follows it if it announces one. Each character is one byte. */
export interface RespToken {
  line: string;
  bulk?: string;
}

const BULKS = '$=!';
const SCALARS = '+-:_#,(';
/** How many values each element of an aggregate is. */
const AGGREGATES: Record<string, number> = { '*': 1, '~': 1, '>': 1, '%': 2, '|': 2 };

/** Cuts a stream of RESP 2 or 3 into values. It throws on anything else, and on a value that is over the limit. */
export class RespReader {
  readonly #limit: number;
  #text = '';
  #awaited = 0;
  #tokens: RespToken[] = [];
  #missing = 1;
  #size = 0;

  constructor(limit: number) {
    this.#limit = limit;
  }

  read(data: Buffer): RespToken[][] {
    this.#text += data.toString('latin1');
    const [text, values] = [this.#text, [] as RespToken[][]];
    if (text.length < this.#awaited) return values;
    let at = 0;
    this.#awaited = 0;
    while (at < text.length) {
      const type = text[at] as string;
      if (!(BULKS + SCALARS).includes(type) && !AGGREGATES[type]) throw new Error('not RESP');
      const lineEnd = text.indexOf('\r\n', at);
      if (lineEnd < 0) break;
      const line = text.slice(at, lineEnd);
      const count = SCALARS.includes(type) ? -1 : Number(line.slice(1));
      if (!Number.isInteger(count)) throw new Error('not RESP');
      const hasBulk = BULKS.includes(type) && count >= 0;
      const end = lineEnd + 2 + (hasBulk ? count + 2 : 0);
      if (end > text.length) {
        this.#awaited = end - at;
        break;
      }
      this.#tokens.push(hasBulk ? { line, bulk: text.slice(lineEnd + 2, end - 2) } : { line });
      this.#size += end - at;
      // An attribute comes ahead of the value that it describes.
      this.#missing += Math.max(0, count) * (AGGREGATES[type] ?? 0) - (type === '|' ? 0 : 1);
      at = end;
      if (this.#missing > 0) continue;
      values.push(this.#tokens);
      [this.#tokens, this.#missing, this.#size] = [[], 1, 0];
    }
    this.#text = text.slice(at);
    if (this.#size + Math.max(this.#awaited, this.#text.length) > this.#limit) throw new Error('too large');
    return values;
  }
}

export function encodeResp(tokens: RespToken[]): string {
  return tokens
    .map(({ line, bulk }) => (bulk === undefined ? `${line}\r\n` : `${line[0]}${bulk.length}\r\n${bulk}\r\n`))
    .join('');
}

export function commandOf([first, ...words]: RespToken[]): string[] {
  if (first?.line[0] !== '*' || words.length === 0 || words.some(({ bulk }) => bulk === undefined)) {
    throw new Error('not a Redis command');
  }
  return words.map(({ bulk }, at) => (at === 0 ? (bulk as string).toUpperCase() : (bulk as string)));
}

const INFO = '# Server\r\nredis_version:7.0.0\r\nloading:0\r\nrole:master\r\n';

/** The reply to a command that is about the connection and no request. Such commands are never recorded. */
export function housekeepingReply([name = '', first]: string[]): string | undefined {
  if (['AUTH', 'SELECT', 'CLIENT', 'READONLY', 'QUIT'].includes(name)) return '+OK\r\n';
  if (name === 'PING') return first === undefined ? '+PONG\r\n' : encodeResp([{ line: '$', bulk: first }]);
  if (name === 'INFO') return encodeResp([{ line: '$', bulk: INFO }]);
  if (name === 'COMMAND') return '*0\r\n';
  if (name !== 'HELLO') return undefined;
  const [head, version] = first === '3' ? ['%3', 3] : ['*6', 2];
  return `${head}\r\n$6\r\nserver\r\n$5\r\nredis\r\n$7\r\nversion\r\n$5\r\n7.0.0\r\n$5\r\nproto\r\n:${version}\r\n`;
}
