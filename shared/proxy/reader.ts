import { HTTPParser, methods } from 'node:_http_common';
import { isBodiless, type RawHeaders, type RequestHead, type ResponseHead, switchesProtocol } from './message.ts';

const MAX_HEAD_BYTES = 128 * 1024;
/** An unfinished line this long that began with a method is taken for a request line. */
const SNIFFED_BYTES = 4096;
// What llhttp is told about the message whose head it has just read.
const [READ_BODY, NO_BODY, STOP_READING] = [0, 1, 2];

export type Part<Head> =
  | { kind: 'head'; head: Head; keepAlive: boolean }
  | { kind: 'body'; data: Buffer }
  | { kind: 'end'; trailers: RawHeaders }
  | { kind: 'error'; tooLarge: boolean };

/** Turns bytes into the parts of messages with llhttp in its strict mode. With `answering`, it reads responses. */
export class Reader<Head extends RequestHead | ResponseHead> {
  readonly parts: Part<Head>[] = [];
  readonly #parser = new HTTPParser();
  // Trailers, and the headers of a long head, come ahead of their callback.
  #fields: RawHeaders = [];
  #target = '';
  #closed = false;

  /** `answering` gives the method of the request that the next response belongs to. */
  constructor(answering?: () => string) {
    const parser = this.#parser;
    parser.initialize(answering ? HTTPParser.RESPONSE : HTTPParser.REQUEST, {}, MAX_HEAD_BYTES);
    parser[HTTPParser.kOnHeaders] = (fields: RawHeaders, target: string): void => {
      this.#fields.push(...fields);
      this.#target += target;
    };
    parser[HTTPParser.kOnHeadersComplete] = (
      major: number,
      minor: number,
      fields: RawHeaders | undefined,
      method: number,
      target: string | undefined,
      status: number,
      reason: string,
      _upgrade: boolean,
      keepAlive: boolean,
    ): number => {
      const version = major === 1 && minor === 1 ? '1.1' : `${major}.${minor}`;
      const headers = fields ?? this.#takeFields();
      const head = answering
        ? { status, reason, version, headers }
        : { method: methods[method], target: target ?? this.#target, version, headers };
      this.parts.push({ kind: 'head', head: head as Head, keepAlive });
      if (!answering) return READ_BODY;
      if (switchesProtocol(answering(), status)) return STOP_READING;
      return isBodiless(answering(), status) ? NO_BODY : READ_BODY;
    };
    parser[HTTPParser.kOnBody] = (data: Buffer): void => {
      if (data.length > 0) this.parts.push({ kind: 'body', data });
    };
    parser[HTTPParser.kOnMessageComplete] = (): void => {
      this.#target = '';
      this.parts.push({ kind: 'end', trailers: this.#takeFields() });
    };
  }

  /** Gives back what follows a message that may switch protocols. */
  read(data: Buffer): Buffer | undefined {
    const read = this.#parser.execute(data);
    if (typeof read === 'number') return read < data.length ? data.subarray(read) : undefined;
    // As little as possible of a broken message is passed on.
    this.parts.length = this.parts.findLastIndex(({ kind }) => kind === 'end') + 1;
    this.parts.push({ kind: 'error', tooLarge: read.code === 'HPE_HEADER_OVERFLOW' });
    return undefined;
  }

  /** The input is over, which ends a body that has no length. */
  finish(): void {
    this.#parser.finish();
  }

  close(): void {
    if (!this.#closed) this.#parser.close();
    this.#closed = true;
  }

  #takeFields(): RawHeaders {
    const fields = this.#fields;
    this.#fields = [];
    return fields;
  }
}

/** Whether a connection that began with these bytes carries HTTP/1. Undefined while that cannot be told. */
export function isHttp1(start: Buffer): boolean | undefined {
  const [, line = '', ended] = /^[\r\n]*([^\n]*)(\n?)/.exec(start.toString('latin1')) ?? [];
  const known = methods.some((method) => line.startsWith(`${method} `) || `${method} `.startsWith(line));
  if (!known) return false;
  if (ended) return / HTTP\/1\.[01]\r?$/.test(line);
  return start.length > SNIFFED_BYTES ? true : undefined;
}
