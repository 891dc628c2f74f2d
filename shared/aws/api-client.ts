import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { gunzipSync } from 'node:zlib';
import { Sha256 } from '@aws-crypto/sha256-js';
import { NodeHttpHandler } from '@smithy/node-http-handler';
import { SignatureV4, type SignatureV4Init } from '@smithy/signature-v4';
import { type ApiError, type Calls, type RouteName, routes } from '../api/routes.ts';

export interface AwsSettings {
  endpoint?: string;
  region?: string;
  credentials?: { accessKeyId: string; secretAccessKey: string; sessionToken?: string };
}

export interface CallOptions {
  timeoutMs?: number;
  attempts?: number;
}

export type Call = <Name extends RouteName>(
  route: Name,
  input: Calls[Name]['input'],
  options?: CallOptions,
) => Promise<Calls[Name]['output']>;

/** `status` is 0 when no answer came. */
export class ApiFailure extends Error {
  readonly status: number;
  readonly code: string;
  readonly problems?: object[];

  constructor(status: number, { code, message, problems }: ApiError, cause?: unknown) {
    super(message, { cause });
    this.status = status;
    this.code = code;
    this.problems = problems;
  }

  /** Whether the same call may succeed in a moment. */
  get passing(): boolean {
    return this.status === 0 || this.status === 429 || this.status >= 500;
  }
}

/** Writes that act once however often they arrive. A repeated release could undo someone's new kill or quarantine. */
const REPEATABLE: RouteName[] = ['plan', 'apply', 'startRun', 'abortRun', 'kill', 'pause', 'renew'];

function mayRepeat(route: RouteName, failure: ApiFailure): boolean {
  const neverArrived = failure.status === 429 || (failure.cause as { code?: string })?.code === 'ECONNREFUSED';
  return neverArrived || (failure.passing && (routes[route].method === 'GET' || REPEATABLE.includes(route)));
}

type Request = Parameters<SignatureV4['presign']>[0];

function buildRequest(base: URL, route: RouteName, input: object): Request {
  const { method, path } = routes[route];
  const fields = new Map(Object.entries(input).filter(([, value]) => value !== undefined));
  const filled = path.replace(/\{(\w+)\}/g, (_, name: string) => {
    const value = String(fields.get(name));
    fields.delete(name);
    return encodeURIComponent(value);
  });
  const request = {
    method,
    protocol: base.protocol,
    hostname: base.hostname,
    port: base.port ? Number(base.port) : undefined,
    path: base.pathname.replace(/\/$/, '') + filled,
    headers: { host: base.host },
  };
  // A DELETE's body has no meaning in HTTP, and a proxy that drops it breaks the signature.
  if (method !== 'POST') {
    return { ...request, query: Object.fromEntries([...fields].map(([name, value]) => [name, String(value)])) };
  }
  const body = JSON.stringify(Object.fromEntries(fields));
  const content = { 'content-type': 'application/json', 'content-length': String(Buffer.byteLength(body)) };
  return { ...request, body, headers: { ...request.headers, ...content } };
}

function readReply(status: number, body: string): unknown {
  let reply: Partial<ApiError> | null;
  try {
    reply = JSON.parse(body);
  } catch {
    const message = `The API answered ${status} with something other than JSON.`;
    throw new ApiFailure(status === 200 ? 502 : status, { code: 'bad-reply', message });
  }
  if (status === 200) return reply;
  // API Gateway's own refusals have a message and no code.
  const code = reply?.code ?? (status === 401 || status === 403 ? 'access-denied' : `http-${status}`);
  const message = reply?.code ? String(reply.message) : `The API answered ${status}: ${reply?.message ?? body}`;
  throw new ApiFailure(status, { code, message, problems: reply?.problems });
}

export function apiClient(url: string, identity: Pick<SignatureV4Init, 'region' | 'credentials'>): Call {
  const base = new URL(url);
  const signer = new SignatureV4({ ...identity, service: 'execute-api', sha256: Sha256 });
  const http = new NodeHttpHandler();

  async function send(request: Request, timeoutMs: number): Promise<unknown> {
    const signed = (await signer.sign(request)) as Parameters<NodeHttpHandler['handle']>[0];
    // After signing, since a proxy may rewrite it.
    signed.headers['accept-encoding'] = 'gzip';
    const abortSignal = AbortSignal.timeout(timeoutMs);
    let reply: [status: number, body: string];
    try {
      const { response } = await http.handle(signed, { abortSignal });
      const bytes = await buffer(response.body);
      reply = [
        response.statusCode,
        String(response.headers['content-encoding'] === 'gzip' ? gunzipSync(bytes) : bytes),
      ];
    } catch (error) {
      const { message, code } = error as NodeJS.ErrnoException;
      const why = abortSignal.aborted ? `nothing within ${timeoutMs / 1000} s` : message || code;
      throw new ApiFailure(
        0,
        { code: 'no-answer', message: `The API at ${base.host} did not answer (${why}).` },
        error,
      );
    }
    return readReply(...reply);
  }

  // API Gateway gives up on a call after 30 s.
  return async (route, input, { timeoutMs = 32_000, attempts = 4 } = {}) => {
    const request = buildRequest(base, route, input);
    for (let attempt = 1; ; attempt++) {
      try {
        return (await send(request, timeoutMs)) as Calls[typeof route]['output'];
      } catch (error) {
        if (!(error instanceof ApiFailure) || attempt >= attempts || !mayRepeat(route, error)) throw error;
        await sleep(100 * 2 ** attempt * (0.5 + Math.random()));
      }
    }
  };
}
