import { isUtf8 } from 'node:buffer';
import { createHash, type Hash } from 'node:crypto';
import { promisify } from 'node:util';
import zlib from 'node:zlib';
import { headerValues, type RawHeaders } from '../proxy/message.ts';
import type { Body } from './calls.ts';

export const NO_BODY: Body = { bytes: Buffer.alloc(0), size: 0 };

const CODINGS = new Map([
  ['gzip', { decode: zlib.gunzip, decodeNow: zlib.gunzipSync, encode: zlib.gzipSync }],
  ['deflate', { decode: zlib.inflate, decodeNow: zlib.inflateSync, encode: zlib.deflateSync }],
  ['br', { decode: zlib.brotliDecompress, decodeNow: zlib.brotliDecompressSync, encode: zlib.brotliCompressSync }],
  ['zstd', { decode: zlib.zstdDecompress, decodeNow: zlib.zstdDecompressSync, encode: zlib.zstdCompressSync }],
]);

type Coding = { decode: typeof zlib.gunzip; decodeNow: typeof zlib.gunzipSync; encode: typeof zlib.gzipSync };

/** In the order in which they were applied. Throws on one that is not known. */
function codingsOf(headers: RawHeaders): Coding[] {
  return headerValues(headers, 'content-encoding')
    .flatMap((value) => value.toLowerCase().split(/\s*,\s*/))
    .filter((name) => name && name !== 'identity')
    .map((name) => {
      const coding = CODINGS.get(name.replace(/^x-/, ''));
      if (!coding) throw new Error(`The content coding ${name} is not known`);
      return coding as Coding;
    });
}

/** A body as it is sent under these headers. */
export function encoded({ bytes = Buffer.alloc(0), stillEncoded }: Body, headers: RawHeaders): Buffer {
  return stillEncoded || bytes.length === 0
    ? bytes
    : codingsOf(headers).reduce((body, { encode }) => encode(body), bytes);
}

/** A coding that is unknown or cut short hides secrets from redaction, but not from whoever can undo it. */
export function digestIfUnreadable(body: Body): Body {
  const { bytes, size, stillEncoded } = body;
  if (!bytes || !stillEncoded || isUtf8(bytes)) return body;
  return { size, sha256: createHash('sha256').update(bytes).digest('hex') };
}

/** Gathers a body. Of one that is over the limit, before or after decoding, it keeps the size and a digest. */
export class BodyCollector {
  /** The bytes that it holds. */
  held = 0;
  readonly #limit: number;
  #chunks: Buffer[] = [];
  #size = 0;
  #hash: Hash | undefined;

  constructor(limit: number) {
    this.#limit = limit;
  }

  add(data: Buffer): void {
    this.#size += data.length;
    this.held += data.length;
    this.#chunks.push(data);
    if (this.#size > this.#limit) this.#digestOnly();
  }

  /** Decodes off the event loop. */
  async finish(headers: RawHeaders): Promise<Body> {
    const sent = this.#asSent();
    let { bytes } = sent;
    if (!bytes?.length) return sent;
    try {
      for (const { decode } of codingsOf(headers).reverse()) {
        bytes = await promisify(decode)(bytes, { maxOutputLength: this.#limit });
      }
      return { bytes, size: bytes.length };
    } catch (error) {
      return this.#undecoded(sent, error);
    }
  }

  finishNow(headers: RawHeaders): Body {
    const sent = this.#asSent();
    if (!sent.bytes?.length) return sent;
    try {
      const options = { maxOutputLength: this.#limit };
      const bytes = codingsOf(headers).reduceRight((body, { decodeNow }) => decodeNow(body, options), sent.bytes);
      return { bytes, size: bytes.length };
    } catch (error) {
      return this.#undecoded(sent, error);
    }
  }

  #asSent(): Body {
    const size = this.#size;
    if (size === 0) return NO_BODY;
    if (this.#hash) return { size, sha256: this.#hash.digest('hex') };
    return { size, bytes: this.#chunks.length === 1 ? this.#chunks[0] : Buffer.concat(this.#chunks) };
  }

  #undecoded(sent: Body, error: unknown): Body {
    if ((error as NodeJS.ErrnoException).code !== 'ERR_BUFFER_TOO_LARGE') return { ...sent, stillEncoded: true };
    this.#digestOnly();
    return this.#asSent();
  }

  #digestOnly(): void {
    this.#hash ??= createHash('sha256');
    for (const chunk of this.#chunks) this.#hash.update(chunk);
    this.#chunks = [];
    this.held = 0;
  }
}
