import { setImmediate as nextTurn } from 'node:timers/promises';
import { describe, expect, it } from 'vitest';
import { dial, echoProxy, get, LAST, post, rawProxy, statuses, talk, until } from './support.ts';

const deciding = (decision) => echoProxy({ decide: ({ target }) => (target === '/last' ? undefined : decision) });

describe('decisions', () => {
  it('answers after inviting and dropping the body, with no body for HEAD', async () => {
    const proxy = await deciding({ answer: { status: 503, headers: ['Retry-After', '1'], body: Buffer.from('no') } });
    const client = dial(proxy);
    client.send(post('Expect: 100-continue\r\nContent-Length: 2\r\n'));
    await client.sees('100 Continue');
    client.send(`hi${get().replace('GET', 'HEAD')}${LAST}`);
    const head = 'HTTP/1.1 503 Service Unavailable\r\nRetry-After: 1\r\nContent-Length: 2\r\n\r\n';
    expect(await client.closed).toContain(`${head}no${head}HTTP/1.1 200`);
    expect(proxy.seen.map(({ url }) => url)).toEqual(['/last']);
  });

  it('answers from the body with no server at all, and gives 502 for the rest', async () => {
    const decide = ({ method }) => {
      const chunks = [];
      const tap = { requestBody: (data) => chunks.push(data) };
      return method === 'POST' ? { tap, answer: () => ({ status: 200, body: Buffer.concat(chunks) }) } : undefined;
    };
    const proxy = await echoProxy({ upstream() {}, decide });
    expect(await talk(proxy, post('Content-Length: 2\r\n', 'hi') + LAST)).toMatch(/\r\n\r\nhiHTTP\/1.1 502/);
    expect(proxy.sockets.size).toBe(0);
  });

  it('delays, and reconnects if the server has closed meanwhile', async () => {
    let delayedMs = 0;
    const proxy = await deciding({ delayMs: 400, tap: { delayed: (ms) => (delayedMs += ms) } });
    const reply = talk(proxy, get('/slow') + LAST);
    await until(() => expect([proxy.counts.requests, proxy.sockets.size]).toEqual([1, 1]));
    for (const socket of proxy.sockets) socket.end();
    expect(await reply).toMatch(/<GET \/slow >.*<GET \/last >/s);
    expect(delayedMs).toBeGreaterThan(350);
  });

  it.each([
    ['request', 0],
    ['response', 1],
  ])('aborts in place of the %s', async (abort, served) => {
    const proxy = await deciding({ abort });
    const client = dial(proxy);
    client.send(get());
    expect([await client.closed, client.error, proxy.seen.length]).toEqual(['', 'ECONNRESET', served]);
  });

  it('rewrites a request, and keeps its framing to itself', async () => {
    const headers = ['X-A', 'new', 'Content-Length', '99', 'X-B', 'a\r\nX-C: c'];
    const proxy = await deciding({
      request: { method: 'PUT', target: '/b c', headers, removeHeaders: ['x-gone'], body: Buffer.from('other') },
    });
    await talk(proxy, post('x-a: old\r\nX-Gone: 1\r\nTransfer-Encoding: chunked\r\n', '2\r\nhi\r\n0\r\n\r\n') + LAST);
    expect(proxy.seen).toMatchObject([{ method: 'PUT', url: '/b%20c', body: 'other' }, { url: '/last' }]);
    expect(proxy.seen[0].headers).toEqual({ host: 'a', 'x-a': 'new', 'content-length': '5' });
  });

  it.each([
    [{ response: { status: 500, body: Buffer.from('x') } }, '/', 500, 'x'],
    [{ response: { status: 404 } }, '/', 404, '<GET / >'],
    [{ response: { status: 204 } }, '/', 204, ''],
    [{ response: { status: 200 } }, '/status/304', 200, ''],
    [{ request: { method: 'HEAD' } }, '/', 200, ''],
  ])('frames the response rightly after %j', async (decision, path, status, body) => {
    const proxy = await deciding(decision);
    const response = await fetch(proxy.url + path);
    expect([response.status, await response.text()]).toEqual([status, body]);
    expect(await talk(proxy, get(path) + LAST)).toContain(`\r\n\r\n${body}HTTP/1.1 200 OK`);
  });

  it('shows a tap the exchange, and survives hooks that throw', async () => {
    const events = [];
    const note = (event) => (value) => {
      events.push(`${event} ${value.status ?? value}`);
      throw new Error('A mistake');
    };
    const names = ['requestBody', 'response', 'responseBody', 'end'];
    const tap = Object.fromEntries(names.map((name) => [name, note(name)]));
    const proxy = await echoProxy({ decide: ({ method }) => (method === 'POST' ? { tap } : JSON.parse('')) });
    expect(statuses(await talk(proxy, post('Content-Length: 2\r\n', 'hi') + LAST))).toEqual([200, 200]);
    expect(events).toEqual(['requestBody hi', 'response 200', 'responseBody <POST / hi>', 'end true']);
    expect(proxy.counts.hookErrors).toBe(5);
    dial(proxy).socket.end(post('Content-Length: 2\r\n', 'h'));
    await until(() => expect(events.at(-1)).toBe('end false'));
  });

  it('drains: delays end, requests under way finish and idle connections close', async () => {
    const proxy = await echoProxy({ decide: ({ target }) => (target === '/held' ? { delayMs: 600_000 } : undefined) });
    const [idle, held, uploading] = [dial(proxy), dial(proxy), dial(proxy)];
    idle.send(get());
    held.send(get('/held'));
    uploading.send(post('Content-Length: 2\r\n', 'h'));
    await idle.sees('<GET');
    await until(() => expect(proxy.counts.requests).toBe(3));
    const closed = proxy.close(600_000);
    await idle.closed;
    uploading.send('i');
    expect(await held.closed).toMatch(/Connection: close.*<GET \/held >/s);
    expect(await uploading.closed).toContain('<POST / hi>');
    await closed;
    expect([idle.error, held.error, uploading.error]).toEqual([undefined, undefined, undefined]);
  });

  it('drains without losing a request that came while the proxy had no CPU', async () => {
    const proxy = await echoProxy();
    const client = dial(proxy);
    client.send(get());
    await client.sees('<GET');
    // The event loop's timers come next, and only then its sockets.
    await nextTurn();
    void proxy.close(600_000);
    client.send(get('/late'));
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 300);
    expect(await client.closed).toContain('<GET /late >');
  });
});

describe('a tunnel at the end of a fault', () => {
  it.each([
    ['closed when the server has responded', '+PONG\r\n', undefined],
    ['reset when a response is outstanding', '', 'ECONNRESET'],
  ])('is %s', async (_, response, error) => {
    const proxy = await rawProxy((socket) => socket.on('data', () => socket.write(response)));
    const client = dial(proxy);
    client.send('*1\r\n$4\r\nPING\r\n');
    await until(() => expect(proxy.counts.opaque).toBe(1));
    await client.sees(response);
    await proxy.close(800);
    await client.closed;
    expect(client.error).toBe(error);
  });
});
