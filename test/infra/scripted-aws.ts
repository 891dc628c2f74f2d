import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { onTestFinished, vi } from 'vitest';

export const jsonError = (type) => [400, { __type: type, message: type }];
export const xmlError = (status, code) => [status, `<Error><Code>${code}</Code></Error>`];

/**
 * A loopback endpoint for the failures that no emulator makes. Each request takes the next reply: `[status, body, headers]`,
 * 'drop', 'hang', or a function of all the requests so far that gives one of those. The last reply repeats.
 */
export async function scriptedAws(...replies) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const body = await text(request);
    const json = request.headers['x-amz-target'] ? JSON.parse(body) : undefined;
    requests.push({ method: request.method, url: request.url, headers: request.headers, body, json });
    const next = replies[Math.min(requests.length, replies.length) - 1];
    const reply = typeof next === 'function' ? next(requests) : next;
    if (reply === 'drop') request.socket.destroy();
    if (typeof reply === 'string') return;
    const [status, content = '', headers] = reply;
    response
      .writeHead(status, headers)
      .end(typeof content === 'string' || Buffer.isBuffer(content) ? content : JSON.stringify(content));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  vi.stubEnv('AWS_ENDPOINT_URL', `http://127.0.0.1:${server.address().port}`);
  onTestFinished(() => {
    vi.unstubAllEnvs();
    server.close().closeAllConnections();
  });
  return requests;
}
