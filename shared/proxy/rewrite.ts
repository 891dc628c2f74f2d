import { STATUS_CODES } from 'node:http';
import type { Answer, RequestRewrite, ResponseRewrite, Rewrite } from './hooks.ts';
import {
  FRAMING_HEADERS,
  HEADER_NAME,
  isBodiless,
  LENGTH_HEADERS,
  type RawHeaders,
  type RequestHead,
  type ResponseHead,
  withoutHeaders,
} from './message.ts';

const EMPTY = Buffer.alloc(0);

/** A head to send, and the body that takes the place of the original one, if any does. */
export interface Outgoing<Head> {
  head: Head;
  body?: Buffer;
}

/** Leaves out whatever could end a header line or a message early. */
function safeHeaders(headers: RawHeaders = []): RawHeaders {
  return withoutHeaders(headers, FRAMING_HEADERS).filter((_, at, all) => {
    const [name = '', value = ''] = all.slice(at - (at % 2), at - (at % 2) + 2);
    return HEADER_NAME.test(name) && /^[\t\x20-\x7e\x80-\xff]*$/.test(value);
  });
}

function rewriteHeaders(original: RawHeaders, { headers, removeHeaders = [], body }: Rewrite): RawHeaders {
  const added = safeHeaders(headers);
  const removed = [
    ...added.filter((_, at) => at % 2 === 0).map((name) => name.toLowerCase()),
    ...removeHeaders.filter((name) => !FRAMING_HEADERS.includes(name)),
    ...(body ? [...LENGTH_HEADERS, 'content-encoding', 'expect', 'trailer'] : []),
  ];
  return [...withoutHeaders(original, removed), ...added, ...(body ? ['Content-Length', String(body.length)] : [])];
}

export function rewriteRequest(head: RequestHead, rewrite: RequestRewrite): Outgoing<RequestHead> {
  const word = (text: string | undefined): string | undefined => text?.replace(/[^!-~]+/g, encodeURIComponent);
  return {
    head: {
      method: word(rewrite.method) ?? head.method,
      target: word(rewrite.target) ?? head.target,
      version: head.version,
      headers: rewriteHeaders(head.headers, rewrite),
    },
    body: rewrite.body,
  };
}

/** A new status or method can change whether there is a body. `asked` is the client's method, `sent` the server's. */
export function rewriteResponse(
  head: ResponseHead,
  rewrite: ResponseRewrite,
  asked: string,
  sent: string,
): Outgoing<ResponseHead> {
  const status = rewrite.status ?? head.status;
  const reason = status === head.status ? head.reason : (STATUS_CODES[status] ?? '');
  const bodiless = isBodiless(asked, status);
  const body = rewrite.body ?? (!bodiless && isBodiless(sent, head.status) ? EMPTY : undefined);
  const rewritten = rewriteHeaders(head.headers, { ...rewrite, body });
  const headers = isBodiless('GET', status) ? withoutHeaders(rewritten, LENGTH_HEADERS) : rewritten;
  return { head: { status, reason, version: head.version, headers }, body: bodiless ? EMPTY : body };
}

export function answerTo(method: string, { status, headers, body = EMPTY }: Answer): Required<Outgoing<ResponseHead>> {
  const blank = { status: 0, reason: '', version: '1.1', headers: [] };
  const answer = rewriteResponse(blank, { status, headers, body }, method, method);
  return { head: answer.head, body: answer.body ?? EMPTY };
}

export function withConnection(head: ResponseHead, value: 'close' | 'keep-alive'): ResponseHead {
  return { ...head, headers: [...withoutHeaders(head.headers, ['connection', 'keep-alive']), 'Connection', value] };
}
