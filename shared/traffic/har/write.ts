import { isAscii, isUtf8 } from 'node:buffer';
import type { RawHeaders } from '../../proxy/message.ts';
import { type Body, type Call, type Entry, firstHeader, type HttpExchange, splitTarget } from '../calls.ts';

function headerList(headers: RawHeaders): object[] {
  const list = [];
  for (let at = 0; at < headers.length; at += 2) list.push({ name: headers[at], value: headers[at + 1] });
  return list;
}

/** Base64 also for text with control characters, each of which would take six bytes in JSON. */
function textOf(bytes: Buffer | undefined): [text?: string, encoding?: 'base64'] {
  if (!bytes) return [];
  if (bytes.includes(0) || !isUtf8(bytes)) return [bytes.toString('base64'), 'base64'];
  return [bytes.toString(isAscii(bytes) ? 'latin1' : 'utf8')];
}

function content(body: Body, headers: RawHeaders): object {
  const [text, encoding] = textOf(body.bytes);
  const mimeType = firstHeader(headers, 'content-type') ?? '';
  return { size: body.size, mimeType, text, encoding, _sha256: body.sha256, _stillEncoded: body.stillEncoded };
}

/** HAR has no `encoding` for a request's body. */
function postData(body: Body, headers: RawHeaders): object | undefined {
  if (body.size === 0) return undefined;
  const [text = '', _encoding] = textOf(body.bytes);
  const mimeType = firstHeader(headers, 'content-type') ?? '';
  return { mimeType, text, _encoding, _sha256: body.sha256, _stillEncoded: body.stillEncoded };
}

const rounded = (ms: number): number => Math.round(ms * 1000) / 1000;

function httpFields({ at, ms, request, response }: HttpExchange): Record<string, unknown> {
  const [, query] = splitTarget(request.target);
  return {
    startedDateTime: new Date(at).toISOString(),
    time: rounded(ms),
    request: {
      method: request.method,
      url: request.origin + request.target,
      httpVersion: 'HTTP/1.1',
      cookies: [],
      headers: headerList(request.headers),
      queryString: query ? [...new URLSearchParams(query)].map(([name, value]) => ({ name, value })) : [],
      postData: postData(request.body, request.headers),
      headersSize: -1,
      bodySize: request.body.size,
    },
    response: {
      status: response.status,
      statusText: response.reason,
      httpVersion: 'HTTP/1.1',
      cookies: [],
      headers: headerList(response.headers),
      content: content(response.body, response.headers),
      redirectURL: firstHeader(response.headers, 'location') ?? '',
      headersSize: -1,
      bodySize: -1,
    },
    cache: {},
    timings: { send: 0, wait: rounded(ms), receive: 0 },
  };
}

function callFields(call: Call): object {
  const tie = { _port: call.port, _tiedBy: call.tiedBy };
  if ('request' in call) return { ...httpFields(call), ...tie };
  const parts = [call.reply, ...call.command].map((part) => Buffer.from(part, 'latin1'));
  const encoding = parts.every((part) => isUtf8(part)) ? undefined : 'base64';
  const [reply, ...command] = parts.map((part) => part.toString(encoding));
  const times = { startedDateTime: new Date(call.at).toISOString(), time: rounded(call.ms) };
  return { ...times, _redis: { command, reply, encoding }, ...tie };
}

/** One line of HAR. */
export function entryText(entry: Entry): string {
  const fields = httpFields(entry);
  if (entry.calls.length > 0) fields._calls = entry.calls.map(callFields);
  if (entry.untied > 0) fields._untiedCalls = entry.untied;
  return JSON.stringify(fields);
}
