import { once } from 'node:events';
import { Agent, createServer, type IncomingMessage, request } from 'node:http';

export interface Endpoint {
  /** The address to listen on. By default, every address. */
  address?: string;
  port: number;
}

export interface Answer {
  status: number;
  body: string;
}

export const answer = (status: number, body: unknown): Answer => ({ status, body: JSON.stringify(body) });

const agent = new Agent({ keepAlive: true, timeout: 30_000 });

/** Rejects unless the whole answer comes in time. */
export function get(url: string, timeoutMs: number, traceparent?: string, userAgent?: string): Promise<Answer> {
  const headers = { ...(traceparent && { traceparent }), ...(userAgent && { 'user-agent': userAgent }) };
  return new Promise((resolve, reject) => {
    const outgoing = request(url, { agent, headers }, (response) => {
      let body = '';
      response.setEncoding('utf8').on('error', reject);
      response.on('data', (chunk) => (body += chunk));
      response.on('end', () => resolve({ status: response.statusCode ?? 0, body }));
    });
    const timer = setTimeout(() => outgoing.destroy(new Error(`No answer from ${url} in ${timeoutMs} ms`)), timeoutMs);
    outgoing.on('error', reject).on('close', () => clearTimeout(timer));
    outgoing.end();
  });
}

export type Handler = (path: string, traceparent?: string, userAgent?: string) => Answer | Promise<Answer>;

export async function serve({ address, port }: Endpoint, handle: Handler, requestsPerConnection = 0): Promise<void> {
  const respond = async ({ method, url = '/', headers }: IncomingMessage): Promise<Answer> => {
    if (method !== 'GET' && method !== 'HEAD') return answer(405, { error: 'The shop takes only GET and HEAD.' });
    return handle(url.startsWith('/') ? url : '/', headers.traceparent as string | undefined, headers['user-agent']);
  };
  const server = createServer({ keepAliveTimeout: 60_000 }, async (incoming, response) => {
    const { status, body } = await respond(incoming).catch((error: Error) => answer(500, { error: error.message }));
    response.writeHead(status, { 'content-type': 'application/json', 'content-length': Buffer.byteLength(body) });
    response.end(body);
  });
  server.maxRequestsPerSocket = requestsPerConnection;
  await once(server.listen(port, address), 'listening');
}
