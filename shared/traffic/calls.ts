import { headerValues, type RawHeaders } from '../proxy/message.ts';

export const REDACTED = '[REDACTED]';
export const TRACEPARENT = 'traceparent';

export interface Body {
  /** Without its content coding. Absent when the body was not kept. */
  bytes?: Buffer;
  /** The coding is unknown or damaged, so `bytes` are as they were sent. */
  stillEncoded?: boolean;
  /** Of the bytes as sent, for a body that was too large to keep or could not be redacted. */
  sha256?: string;
  size: number;
}

export interface Message {
  headers: RawHeaders;
  body: Body;
}

export type HttpRequest = Message & { method: string; origin: string; target: string };
export type HttpResponse = Message & { status: number; reason: string };

export interface HttpExchange {
  at: number;
  ms: number;
  request: HttpRequest;
  response: HttpResponse;
}

/** Each character of the command and of the reply, which is in RESP, is one byte. */
export interface RedisExchange {
  at: number;
  ms: number;
  command: string[];
  reply: string;
}

/** A call that the service made. Its dependency goes by the port that was called. */
export type Call = (HttpExchange | RedisExchange) & { port: number; tiedBy: 'header' | 'timing' };

/** A call to the service, with those that it made to serve it. */
export interface Entry extends HttpExchange {
  calls: Call[];
  /** Calls that may have been this entry's, or another's. */
  untied: number;
}

export function firstHeader(headers: RawHeaders, name: string): string | undefined {
  return headerValues(headers, name)[0];
}

export function headerPairs(headers: RawHeaders): [name: string, value: string][] {
  const pairs: [string, string][] = [];
  for (let at = 0; at < headers.length; at += 2) pairs.push([headers[at] as string, headers[at + 1] as string]);
  return pairs;
}

/** What an entry and its calls have in common. Of a `traceparent`, only the trace's id is passed on. */
export function traceOf(headers: RawHeaders, traceHeader: string): string | undefined {
  const value = firstHeader(headers, traceHeader);
  return (traceHeader === TRACEPARENT ? value?.split('-')[1] : value) || undefined;
}

export function splitTarget(target: string): [path: string, query: string] {
  const at = target.indexOf('?');
  return at < 0 ? [target, ''] : [target.slice(0, at), target.slice(at + 1)];
}

/** The path, with `*` for each part that looks like an id. */
export function routeOf(target: string): string {
  return splitTarget(target)[0].replace(/(?<=\/)(?!v\d+(\/|$))[^/]*\d[^/]*/g, '*');
}
