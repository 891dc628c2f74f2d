import { once } from 'node:events';
import { createServer } from 'node:http';
import { connect, createServer as createTcpServer } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { expect, onTestFinished, vi } from 'vitest';
import { startProxy } from '../../../shared/proxy/proxy.ts';

export const until = (check) => vi.waitFor(check, { timeout: 15_000, interval: 5 });
export const get = (path = '/', headers = '') => `GET ${path} HTTP/1.1\r\nHost: a\r\n${headers}\r\n`;
export const post = (headers, body = '') => `POST / HTTP/1.1\r\nHost: a\r\n${headers}\r\n${body}`;
export const LAST = get('/last', 'Connection: close\r\n');
export const statuses = (text) => [...text.matchAll(/HTTP\/1\.1 (\d{3}) /g)].map(([, status]) => Number(status));

export async function proxyFor(server, hooks = {}) {
  const sockets = new Set();
  server.on('connection', (socket) => sockets.add(socket.on('error', () => {})));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const upstream = () => ({ host: '127.0.0.1', port: server.address().port });
  const proxy = await startProxy({ listen: { host: '127.0.0.1', port: 0 }, upstream, decide() {}, ...hooks });
  onTestFinished(async () => {
    await proxy.close();
    for (const socket of sockets) socket.destroy();
    server.close();
  });
  return { ...proxy, url: `http://127.0.0.1:${proxy.port}`, sockets };
}

/** The server answers `<METHOD path body>`, and `seen` lists its requests. */
export async function echoProxy(hooks = {}) {
  const seen = [];
  const server = createServer(async (request, response) => {
    const body = await buffer(request).catch(() => undefined);
    if (!body) return;
    const { method, url, headers, trailers } = request;
    seen.push({ method, url, headers, trailers, body: body.toString('latin1') });
    response.statusCode = Number(url.split('/status/')[1] ?? 200);
    response.end(`<${method} ${url} ${body}>`);
  });
  return { ...(await proxyFor(server, hooks)), seen };
}

export const rawProxy = (serve, hooks = {}) => proxyFor(createTcpServer({ allowHalfOpen: true }, serve), hooks);

export function dial({ port }) {
  const socket = connect({ port, host: '127.0.0.1', noDelay: true });
  const client = {
    socket,
    text: '',
    error: undefined,
    send: (text) => socket.write(text, 'latin1'),
    sees: (text) => until(() => expect(client.text).toContain(text)),
    closed: new Promise((resolve) => socket.on('close', () => resolve(client.text))),
  };
  socket.on('data', (data) => {
    client.text += data.toString('latin1');
  });
  socket.on('error', ({ code }) => {
    client.error = code;
  });
  return client;
}

/** All that comes back until the connection closes. */
export function talk(proxy, text) {
  const client = dial(proxy);
  client.send(text);
  return client.closed;
}
