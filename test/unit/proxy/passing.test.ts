import { randomBytes } from 'node:crypto';
import { createServer } from 'node:http';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import * as fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { sparePort } from '../../support/ports.ts';
import { dial, echoProxy, get, LAST, post, proxyFor, rawProxy, statuses, talk, until } from './support.ts';

describe('requests that pass', () => {
  it('keeps heads byte for byte, however many headers they have', async () => {
    const headers = Array.from({ length: 70 }, (_, at) => `X-mIxed: \xe9${at}\r\n`).join('');
    const response = `HTTP/1.1 299 Fine\r\n${headers}Content-Length: 2\r\n\r\n\x00\xff`;
    const received = [];
    const proxy = await rawProxy((socket) =>
      socket.on('data', (data) => received.push(data.toString('latin1')) && socket.write(response, 'latin1')),
    );
    const client = dial(proxy);
    for (const round of [1, 2]) {
      client.send(get('/a?b=%20', headers));
      await client.sees(response.repeat(round));
    }
    expect(received).toEqual([get('/a?b=%20', headers), get('/a?b=%20', headers)]);
    expect(proxy.sockets.size).toBe(1);
  });

  it('keeps pipelined requests whole and in order, wherever the bytes are split and whichever it answers', async () => {
    const proxy = await echoProxy({
      decide: ({ method }) => (method === 'PUT' ? { answer: { status: 503 } } : undefined),
    });
    const body = fc.oneof(fc.string(), fc.constantFrom(get('/inner'), '0\r\n\r\n'));
    const request = fc.record({ method: fc.constantFrom('POST', 'PUT'), chunked: fc.boolean(), body });
    const wire = ({ method, chunked, body }) =>
      `${method} / HTTP/1.1\r\nHost: a\r\n${
        chunked
          ? `Transfer-Encoding: chunked\r\n\r\n${body && `${body.length.toString(16)};x=y\r\n${body}\r\n`}0\r\n\r\n`
          : `Content-Length: ${body.length}\r\n\r\n${body}`
      }`;
    const property = fc.asyncProperty(fc.array(request, { maxLength: 6 }), fc.nat(90), async (requests, size) => {
      const client = dial(proxy);
      const text = requests.map(wire).join('') + LAST;
      for (let at = 0; at < text.length; at += size + 1) await nextTurn(client.send(text.slice(at, at + size + 1)));
      expect(statuses(await client.closed)).toEqual([
        ...requests.map((one) => (one.method === 'PUT' ? 503 : 200)),
        200,
      ]);
      const passed = requests.filter(({ method }) => method === 'POST').map((one) => one.body);
      expect(proxy.seen.splice(0).map((one) => one.body)).toEqual([...passed, '']);
    });
    await fc.assert(property, { seed: 1, numRuns: 40 });
  });

  it('passes Expect, trailers, HEAD and bodiless statuses on one connection', async () => {
    const proxy = await echoProxy();
    const client = dial(proxy);
    client.send(post('Expect: 100-continue\r\nTransfer-Encoding: chunked\r\n'));
    await client.sees('100 Continue');
    client.send(`2\r\nhi\r\n0\r\nSum: 7\r\n\r\n${get().replace('GET', 'HEAD')}${get('/status/304')}${LAST}`);
    expect(statuses(await client.closed)).toEqual([100, 200, 200, 304, 200]);
    expect(proxy.seen[0]).toMatchObject({ body: 'hi', trailers: { sum: '7' } });
  });

  it('answers a client that has half closed, with a body that ends at the close', async () => {
    const proxy = await rawProxy((socket) => socket.resume().on('end', () => socket.end('HTTP/1.0 200 OK\r\n\r\nall')));
    const client = dial(proxy);
    client.socket.end('GET / HTTP/1.0\r\n\r\n');
    expect(await client.closed).toMatch(/^HTTP\/1.0 200 OK\r\n.*\r\nall$/s);
  });

  it('streams a large body both ways', async () => {
    const proxy = await proxyFor(createServer((request, response) => request.pipe(response)));
    const body = randomBytes(8 << 20);
    const response = await fetch(proxy.url, { method: 'POST', body });
    expect(body.equals(Buffer.from(await response.arrayBuffer()))).toBe(true);
  });

  it.each(['response', 'request'])('stops reading a %s that the other side does not read', async (which) => {
    const [block, blocks] = [Buffer.alloc(1 << 20), 200];
    let taken = 0;
    const flood = async (socket, head) => {
      socket.write(`${head}Content-Length: ${blocks << 20}\r\n\r\n`);
      while (taken < blocks && !(await new Promise((resolve) => socket.write(block, resolve)))) taken++;
    };
    const proxy = await rawProxy((socket) => {
      if (which === 'response') socket.once('data', () => flood(socket, 'HTTP/1.1 200 OK\r\n'));
    });
    const { socket } = dial(proxy);
    if (which === 'response') socket.pause().write(get());
    else void flood(socket, 'POST / HTTP/1.1\r\n');
    await until(() => expect(taken).toBeGreaterThan(0));
    for (let before = -1; before !== taken; await sleep(150)) before = taken;
    expect(taken).toBeLessThan(blocks / 2);
    socket.destroy();
  });

  it('resets the client when the server cannot be reached', async () => {
    const port = await sparePort();
    const client = dial(await echoProxy({ upstream: () => ({ host: '127.0.0.1', port }) }));
    await client.closed;
    expect(client.error).toBe('ECONNRESET');
  });
});

describe('other protocols', () => {
  it.each(['\x16\x03\x01\x00\xff', 'PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n', 'GET key\r\n', '*1\r\n$4\r\nPING\r\n', 'GE'])(
    'passes %j untouched',
    async (bytes) => {
      const tapped = [];
      const tapOpaque = () => ({ fromClient: (data) => tapped.push(data), fromServer() {}, end() {} });
      const proxy = await rawProxy((socket) => socket.pipe(socket), { tapOpaque });
      const client = dial(proxy);
      client.socket.end(bytes, 'latin1');
      expect(await client.closed).toBe(bytes);
      expect(Buffer.concat(tapped).toString('latin1')).toBe(bytes);
      expect(proxy.counts).toMatchObject({ opaque: 1, requests: 0 });
    },
  );

  it('lets a server speak first', async () => {
    expect(await dial(await rawProxy((socket) => socket.end('220 ready\r\n'))).closed).toBe('220 ready\r\n');
  });

  it('tunnels after an upgrade, with the bytes that came early', async () => {
    const server = createServer().on('upgrade', (_, socket) => {
      socket.write('HTTP/1.1 101 Switching\r\nConnection: upgrade\r\nUpgrade: echo\r\n\r\nhello ');
      socket.pipe(socket);
    });
    const proxy = await proxyFor(server);
    const client = dial(proxy);
    client.send(`${get('/', 'Connection: upgrade\r\nUpgrade: echo\r\n')}early `);
    await client.sees('\r\n\r\nhello early ');
    client.socket.end('late');
    expect(await client.closed).toMatch(/hello early late$/);
    expect(proxy.counts.upgraded).toBe(1);
  });

  it('stays with HTTP when the upgrade is declined', async () => {
    const proxy = await echoProxy();
    const client = dial(proxy);
    client.send(post('Connection: Upgrade\r\nUpgrade: h2c\r\nContent-Length: 2\r\n', 'hi') + LAST);
    expect(await client.closed).toMatch(/<POST \/ hi>.*<GET \/last >/s);
    expect(proxy.counts).toMatchObject({ requests: 2, upgraded: 0 });
  });
});

describe('malformed messages', () => {
  it.each([
    ['both framings', post('Content-Length: 5\r\nTransfer-Encoding: chunked\r\n', '0\r\n\r\n'), 400],
    ['an empty coding', post('Transfer-Encoding: \r\nContent-Length: 1\r\n', 'a'), 400],
    ['two lengths', post('Content-Length: 0\r\nContent-Length: 5\r\n'), 400],
    ['a signed length', post('Content-Length: +1\r\n', 'a'), 400],
    ['an unknown coding', post('Transfer-Encoding: xchunked\r\n', '0\r\n\r\n'), 400],
    ['a space before the colon', post('Transfer-Encoding : chunked\r\n', '0\r\n\r\n'), 400],
    ['a folded header', post('A: b\r\n Content-Length: 1\r\n'), 400],
    ['a bare line feed', post('A: b\nContent-Length: 1\r\n', 'a'), 400],
    ['chunks in HTTP/1.0', post('Transfer-Encoding: chunked\r\n', '0\r\n\r\n').replace('1.1', '1.0'), 400],
    ['a bad chunk size', post('Transfer-Encoding: chunked\r\n', '0x1\r\na\r\n0\r\n\r\n'), 400],
    ['a huge head', get('/', `A: ${'a'.repeat(140_000)}\r\n`), 431],
  ])('refuses %s, and the server gets none of it', async (_, request, status) => {
    const received = [];
    const proxy = await rawProxy((socket) => socket.on('data', (data) => received.push(data)));
    expect(statuses(await talk(proxy, request + get('/next')))).toEqual([status]);
    expect(received).toEqual([]);
    expect(proxy.counts.malformed).toBe(1);
  });

  it('never gives a second response to the next request', async () => {
    const response = (body) => `HTTP/1.1 200 OK\r\nContent-Length: 1\r\n\r\n${body}`;
    const proxy = await rawProxy((socket) => socket.once('data', () => socket.write(response('a') + response('b'))));
    expect(await talk(proxy, get() + get())).toBe(response('a'));
  });

  it('answers 502 for a malformed response, and does not complete one that was cut short', async () => {
    const answering = (text) => rawProxy((socket) => socket.once('data', () => socket.end(text)));
    expect(statuses(await talk(await answering('HTTP/1.1 200 OK\r\nContent-Length: x\r\n\r\n'), get()))).toEqual([502]);
    const cut = 'HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n';
    expect(await talk(await answering(cut), get())).toBe(cut);
  });
});
