import type { IncomingHttpHeaders, OutgoingHttpHeaders } from 'node:http';
import type { Readable } from 'node:stream';
import type { Caller } from './identity.ts';

export interface Request {
  method: string;
  /** The path and query as sent. */
  url: string;
  /** Still percent-encoded. */
  path: string;
  query: URLSearchParams;
  headers: IncomingHttpHeaders;
  body: Buffer;
}

export interface Reply {
  status: number;
  headers?: OutgoingHttpHeaders;
  body?: string | Buffer | Readable;
}

/** A request that is understood but not yet carried out, so that it can first be recorded or disrupted. */
export interface Call {
  action: string;
  /** The API's name for it, where that is not `action`. */
  operation?: string;
  resources: string[];
  /** More of the service's actions that IAM wants for this request. */
  implied?: { action: string; resource: string }[];
  input?: unknown;
  answer(): Reply | Promise<Reply>;
}

export interface Service {
  parse(request: Request, caller: Caller): Call;
  /** The error as this service's protocol writes it. */
  refuse(error: AwsError): Reply;
  /** How this service says "too fast", when that is not a 400 `ThrottlingException`. */
  throttled?: AwsError;
}

export class AwsError extends Error {
  readonly status: number;
  readonly fields: object;

  constructor(code: string, message: string, status = 400, fields: object = {}) {
    super(message);
    this.name = code;
    this.status = status;
    this.fields = fields;
  }
}

export function unsupported(what: string): AwsError {
  return new AwsError('UnsupportedOperation', `The sandbox does not offer ${what}`);
}

export function header(request: Request, name: string): string | undefined {
  return request.headers[name]?.toString();
}

/** One page, and the token of the next if there is one. */
export function page<T>(items: T[], size: number, token: string | undefined): { items: T[]; next?: string } {
  const from = token === undefined ? 0 : Number(/^page-(\d+)$/.exec(token)?.[1]);
  if (Number.isNaN(from)) throw new AwsError('InvalidNextToken', 'The specified token is not valid');
  return {
    items: items.slice(from, from + size),
    next: from + size < items.length ? `page-${from + size}` : undefined,
  };
}

/** Matches as AWS's wildcards do: `*` is any run of characters, `?` is any one, and a backslash escapes. */
export function wildcardPattern(pattern: string): RegExp {
  const source = pattern.replace(/\\(.)|[^\w]/gsu, (match, escaped?: string) => {
    if (match === '*') return '.*';
    return match === '?' ? '.' : `\\u{${(escaped ?? match).codePointAt(0)?.toString(16)}}`;
  });
  return new RegExp(`^${source}$`, 'su');
}

export function matchesWildcard(pattern: string, text: string): boolean {
  return wildcardPattern(pattern).test(text);
}
