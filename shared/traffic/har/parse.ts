import * as z from 'zod';
import { HEADER_NAME, isBodiless, type RawHeaders } from '../../proxy/message.ts';
import { NO_BODY } from '../bodies.ts';
import type { Body, Call, Entry, HttpExchange } from '../calls.ts';
import { asBytes } from '../fields.ts';

/** The entry is sound HAR, and still cannot be replayed. The message completes "It is unusable because". */
export class Unusable extends Error {}

/** Some exporters quote their numbers. */
const figure = z.union(
  [
    z.number(),
    z
      .string()
      .regex(/^-?\d+(\.\d+)?$/)
      .transform(Number),
  ],
  'not a number',
);
const pairs = z.array(z.object({ name: z.string(), value: z.coerce.string().nullish() })).nullish();
const stored = {
  text: z.string().nullish(),
  _sha256: z.string().optional(),
  _stillEncoded: z.boolean().optional(),
};
const times = {
  startedDateTime: z
    .string()
    .refine((text) => /^\d{4}-/.test(text) && !Number.isNaN(Date.parse(text)), 'not an ISO 8601 time'),
  time: figure.nullish(),
};
const httpShape = {
  ...times,
  request: z.object({
    method: z.string(),
    url: z.string(),
    headers: pairs,
    bodySize: figure.nullish(),
    postData: z
      .object({
        ...stored,
        mimeType: z.string().nullish(),
        params: pairs,
        _encoding: z.string().optional(),
        encoding: z.string().nullish(),
      })
      .nullish(),
  }),
  response: z
    .object({
      status: figure,
      statusText: z.string().nullish(),
      headers: pairs,
      content: z.object({ ...stored, size: figure.nullish(), encoding: z.string().nullish() }).nullish(),
    })
    .nullish(),
};
const tie = { _port: z.int().min(1).max(65535), _tiedBy: z.enum(['header', 'timing']) };
const redis = z.object({
  command: z.array(z.string()).min(1),
  reply: z.string(),
  encoding: z.literal('base64').optional(),
});
const callSchema = z.union([z.object({ ...httpShape, ...tie }), z.object({ ...times, ...tie, _redis: redis })]);
const entrySchema = z.object({
  ...httpShape,
  _calls: z.array(callSchema).optional(),
  _untiedCalls: z.int().optional(),
});

type HarHttp = z.infer<z.ZodObject<typeof httpShape>>;

function bytesOf(text: string, encoding: string | null | undefined): Buffer {
  if (!encoding || /^utf-?8$/i.test(encoding)) return Buffer.from(text);
  if (encoding !== 'base64') throw new Error(`a body has the unknown encoding "${encoding.slice(0, 40)}"`);
  if (/[^\w+/=\s-]/.test(text)) throw new Error('a body is marked as base64, and is not');
  return Buffer.from(text, 'base64');
}

/** Leaves out HTTP/2's pseudo-headers. Browsers join repeated headers with line breaks. */
function headersOf(list: z.infer<typeof pairs>): RawHeaders {
  const headers: RawHeaders = [];
  for (const { name, value } of list ?? []) {
    if (!HEADER_NAME.test(name)) continue;
    const text = (value ?? '').replace(/\r?\n/g, ', ');
    const bytes = /[^\0-\xff]/.test(text) ? asBytes(text) : text;
    if (!/[^\t\x20-\x7e\x80-\xff]/.test(bytes)) headers.push(name, bytes);
  }
  return headers;
}

function requestBody({ postData, bodySize }: HarHttp['request']): Body {
  const { text, params, mimeType, _sha256: sha256, _stillEncoded: stillEncoded } = postData ?? {};
  if (sha256) return { sha256, size: bodySize ?? 0 };
  const isForm = params?.length && /x-www-form-urlencoded/i.test(mimeType ?? '');
  const form = isForm
    ? new URLSearchParams(params.map(({ name, value }): [string, string] => [name, value ?? '']))
    : '';
  const bytes = text ? bytesOf(text, postData?._encoding ?? postData?.encoding) : Buffer.from(String(form));
  if (bytes.length > 0) return { bytes, size: bytes.length, stillEncoded };
  return Number(bodySize) > 0 || params?.length ? { size: bodySize ?? 0 } : NO_BODY;
}

/** Browsers leave the text out, or empty, when they did not keep it, and give a 304 the body from their cache. */
function responseBody(method: string, { status, content }: NonNullable<HarHttp['response']>): Body {
  if (isBodiless(method, status)) return NO_BODY;
  if (!content?.text) return content?.size === 0 ? NO_BODY : { size: content?.size ?? -1, sha256: content?._sha256 };
  const bytes = bytesOf(content.text, content.encoding);
  return { bytes, size: bytes.length, stillEncoded: content._stillEncoded };
}

function httpExchange({ startedDateTime, time, request, response }: HarHttp): HttpExchange {
  const [, origin = '', rest] = /^(https?:\/\/[^/?#]*|(?=\/))([^#]*)/i.exec(request.url) ?? [];
  if (rest === undefined) throw new Unusable('its URL is not http or https');
  const method = request.method.trim().toUpperCase();
  if (!HEADER_NAME.test(method)) throw new Unusable('its method is not an HTTP method');
  if (!response || response.status < 100) throw new Unusable('it got no answer');
  if (response.status < 200 || method === 'CONNECT') throw new Unusable('it switched to another protocol');
  const target = rest
    .replace(/^(?!\/)/, '/')
    .replace(/[^!-~]+/g, (text) => encodeURIComponent(Buffer.from(text).toString()));
  return {
    at: Date.parse(startedDateTime),
    ms: Math.max(0, time ?? 0),
    request: {
      method,
      origin: origin.replace(/\/\/.*@/, '//'),
      target,
      headers: headersOf(request.headers),
      body: requestBody(request),
    },
    response: {
      status: response.status,
      reason: response.statusText ?? '',
      headers: headersOf(response.headers),
      body: responseBody(method, response),
    },
  };
}

function callOf(call: z.infer<typeof callSchema>): Call {
  const tied = { port: call._port, tiedBy: call._tiedBy };
  if ('request' in call) return { ...httpExchange(call), ...tied };
  const { command, reply, encoding } = call._redis;
  const bytes = (text: string): string => bytesOf(text, encoding).toString('latin1');
  return {
    at: Date.parse(call.startedDateTime),
    ms: call.time ?? 0,
    command: command.map(bytes),
    reply: bytes(reply),
    ...tied,
  };
}

/** Throws `Unusable`, or another error that says how the entry is damaged. */
export function parseEntry(text: string): Entry {
  const { data, error } = entrySchema.safeParse(JSON.parse(text));
  if (!data) throw new Error(`${error.issues[0]?.path.join('.') || 'the entry'}: ${error.issues[0]?.message}`);
  const exchange = httpExchange(data);
  if (!exchange.request.body.bytes) throw new Unusable("its request's body was not kept");
  return { ...exchange, calls: data._calls?.map(callOf) ?? [], untied: data._untiedCalls ?? 0 };
}
