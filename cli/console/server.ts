import { createHash, randomBytes, timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { extname } from 'node:path';
import { json } from 'node:stream/consumers';
import { ApiFailure } from '../../shared/aws/api-client.ts';
import { packagePath } from '../../shared/package-path.ts';
import { type Connection, explainAwsError } from '../connect.ts';
import { badInput, EXIT, explain } from '../errors.ts';
import { type Answer, answersOf } from './calls.ts';

/** The same for everyone, so that a link to a run opens in a colleague's console too. */
const USUAL_PORT = 7785;
const MOST_BODY_BYTES = 4 * 2 ** 20;
const TYPES: Record<string, string> = {
  '.html': 'text/html; charset=utf-8',
  '.js': 'text/javascript; charset=utf-8',
  '.css': 'text/css; charset=utf-8',
  '.svg': 'image/svg+xml',
  '.woff2': 'font/woff2',
};
const HEADERS = {
  'content-security-policy':
    "default-src 'none'; script-src 'self'; style-src 'self'; font-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
  'cross-origin-opener-policy': 'same-origin',
  'cross-origin-resource-policy': 'same-origin',
  'referrer-policy': 'no-referrer',
  'x-content-type-options': 'nosniff',
  'cache-control': 'no-store',
};

/** API Gateway refuses old credentials with the status that it gives a missing permission. */
const SIGNED_OUT = /security token included in the request is (expired|invalid)/;
const SIGN_IN_AGAIN =
  'Sign in again (`aws sso login`). Keys from the environment or a file are read once, so with new ones restart `squall console`.';

export interface RunningConsole {
  /** With the token. */
  url: string;
  close(): void;
}

function refusal(status: number, code: string, message: string): ApiFailure {
  return new ApiFailure(status, { code, message });
}

/** `Host` stops a name that was pointed at loopback, and `Origin` any other page. */
function requireOwnPage({ headers: { host, origin }, socket }: IncomingMessage): void {
  const own = ['127.0.0.1', 'localhost'].map((name) => new URL(`http://${name}:${socket.localPort}`).host);
  if (!own.includes(host ?? '')) throw refusal(403, 'bad-host', `The console answers only as ${own[0]}.`);
  if (origin !== undefined && origin !== `http://${host}`) {
    throw refusal(403, 'bad-origin', 'The console answers only its own page.');
  }
}

/** In a header and not a cookie, which a browser would also send to any other port of this machine. */
function requireToken({ headers }: IncomingMessage, token: string): void {
  const digest = (text: string): Buffer => createHash('sha256').update(text).digest();
  if (timingSafeEqual(digest(headers.authorization ?? ''), digest(`Bearer ${token}`))) return;
  throw refusal(401, 'bad-token', 'Open the address that `squall console` printed.');
}

async function answer(request: IncomingMessage, serve: Answer | undefined, signal: AbortSignal): Promise<unknown> {
  if (!serve || request.method !== 'POST') throw refusal(404, 'not-found', 'There is no such call.');
  if (!(Number(request.headers['content-length']) <= MOST_BODY_BYTES)) {
    throw refusal(413, 'too-large', `A request must state its length, of at most ${MOST_BODY_BYTES} bytes.`);
  }
  const input = await json(request).catch(() => undefined);
  if (typeof input !== 'object' || input === null) throw refusal(400, 'bad-request', 'The body must be a JSON object.');
  return serve(input, signal);
}

function sendJson(response: ServerResponse, status: number, body: unknown): void {
  response.writeHead(status, { ...HEADERS, 'content-type': 'application/json' }).end(JSON.stringify(body));
}

function sendError(response: ServerResponse, error: unknown): void {
  const { exitCode, ...body } = explain(explainAwsError(error));
  const status = error instanceof ApiFailure ? error.status : exitCode === EXIT.badInput && 400;
  const isSignedOut = /^(no|bad)-credentials$/.test(body.code) || (status === 403 && SIGNED_OUT.test(body.message));
  sendJson(response, status || 502, isSignedOut ? { ...body, remedy: SIGN_IN_AGAIN } : body);
}

async function listen(server: Server, port: number | undefined): Promise<void> {
  try {
    await once(server.listen(port ?? USUAL_PORT, '127.0.0.1'), 'listening');
  } catch (error) {
    if (port === undefined) return listen(server, 0);
    const { code } = error as NodeJS.ErrnoException;
    throw badInput(`Port ${port} cannot be used (${code}).`, 'Choose another, or leave --port out.');
  }
}

export async function startConsole(connection: Connection, port?: number): Promise<RunningConsole> {
  const token = randomBytes(32).toString('base64url');
  const answers = answersOf(connection);
  const folder = packagePath('dist/console');
  const files = new Map(readdirSync(folder).map((name) => [`/${name}`, readFileSync(`${folder}/${name}`)]));

  async function respond(request: IncomingMessage, response: ServerResponse): Promise<void> {
    requireOwnPage(request);
    const [path = ''] = (request.url ?? '').split('?');
    if (path.startsWith('/api/')) {
      requireToken(request, token);
      const left = new AbortController();
      response.on('close', () => left.abort());
      return sendJson(response, 200, await answer(request, answers.get(path.slice('/api/'.length)), left.signal));
    }
    // The page holds no data, and finds its own way from the address.
    const name = files.has(path) ? path : '/index.html';
    response.writeHead(200, { ...HEADERS, 'content-type': TYPES[extname(name)] }).end(files.get(name));
  }

  const server = createServer((request, response) =>
    respond(request, response).catch((error) => sendError(response, error)),
  );
  await listen(server, port);
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/?token=${token}`,
    close: () => server.close().closeAllConnections(),
  };
}
