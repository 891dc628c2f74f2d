import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { writeSync } from 'node:fs';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { createInterface } from 'node:readline';
import { answerTo, type DnsRule } from './answer.ts';
import { type QueryAttribution, QueryAttributor } from './attribution.ts';

export interface ProxySettings extends DnsRule {
  servers: string[];
  /** The service's processes. Each later line of input replaces this list. */
  servicePids: number[];
}

/** Printed as a line of JSON at the start, and again when a count changes. */
export interface ProxyState {
  /** Where each server's stand-in listens, on the loopback address of its family. */
  listeners: { server: string; udp: number; tcp: number }[];
  faulted: number;
  passed: number;
  attribution: QueryAttribution;
}

type Decide = (query: Buffer, protocol: 'tcp' | 'udp', clientPort: number) => ReturnType<typeof answerTo>;

const PATIENCE_MS = 10_000;
const REPORT_EVERY_MS = 100;
const loopbackFor = (server: string): string => (server.includes(':') ? '::1' : '127.0.0.1');

async function serveUdp(server: string, decide: Decide): Promise<number> {
  const type = server.includes(':') ? 'udp6' : 'udp4';
  const listener = createSocket(type, (query, client) => {
    const reply = (answer: Buffer): void => listener.send(answer, client.port, client.address, () => {});
    const answer = decide(query, 'udp', client.port);
    if (answer === 'silence') return;
    if (answer !== 'pass') return reply(answer);
    const done = new AbortController();
    const timer = setTimeout(() => done.abort(), PATIENCE_MS);
    const upstream = createSocket({ type, signal: done.signal }, (real) => {
      reply(real);
      done.abort();
    });
    upstream.on('error', () => done.abort()).on('close', () => clearTimeout(timer));
    upstream.once('connect', () => upstream.send(query)).connect(53, server);
  });
  await once(listener.bind(0, loopbackFor(server)), 'listening');
  return listener.address().port;
}

/** Over TCP each message follows its length. */
function onMessages(socket: Socket, take: (framed: Buffer) => void): void {
  let pending = Buffer.alloc(0);
  socket.on('data', (chunk: Buffer) => {
    pending = Buffer.concat([pending, chunk]);
    while (pending.length >= 2 && pending.length >= 2 + pending.readUInt16BE()) {
      const length = 2 + pending.readUInt16BE();
      take(pending.subarray(0, length));
      pending = pending.subarray(length);
    }
  });
}

async function serveTcp(server: string, decide: Decide): Promise<number> {
  const listener = createServer((client) => {
    let upstream: Socket | undefined;
    client.on('error', () => {}).on('close', () => upstream?.destroy());
    onMessages(client, (framed) => {
      const answer = decide(framed.subarray(2), 'tcp', client.remotePort ?? 0);
      if (answer === 'silence') return;
      if (answer !== 'pass')
        return void client.write(Buffer.from([answer.length >> 8, answer.length & 255, ...answer]));
      if (!upstream) {
        upstream = connect(53, server).on('error', () => {});
        upstream.on('close', () => client.end());
        onMessages(upstream, (real) => client.write(real));
      }
      upstream.write(framed);
    });
  });
  await once(listener.listen(0, loopbackFor(server)), 'listening');
  return (listener.address() as AddressInfo).port;
}

/** The agent's role `dns-proxy`. It reads its settings as one line of JSON, and ends when its input does. */
export async function serveDnsProxy(): Promise<void> {
  const input = createInterface({ input: process.stdin });
  const ended = once(input, 'close');
  const settings = JSON.parse((await once(input, 'line'))[0]) as ProxySettings;
  const attributor = new QueryAttributor();
  attributor.servicePids = settings.servicePids;
  input.on('line', (line) => {
    attributor.servicePids = JSON.parse(line);
  });
  const state: ProxyState = { listeners: [], faulted: 0, passed: 0, attribution: attributor.attribution };
  let due = false;
  const report = (): void => {
    due = false;
    writeSync(1, `${JSON.stringify(state)}\n`);
  };
  const decide: Decide = (query, protocol, clientPort) => {
    const answer = answerTo(query, settings);
    state[answer === 'pass' ? 'passed' : 'faulted']++;
    if (answer !== 'pass') attributor.record(protocol, clientPort);
    // A guard can end the step right after the first faulted query, so that one is reported at once.
    if (answer !== 'pass' && state.faulted === 1) writeSync(1, `${JSON.stringify(state)}\n`);
    if (!due) setTimeout(report, REPORT_EVERY_MS);
    due = true;
    return answer;
  };
  for (const server of settings.servers) {
    state.listeners.push({ server, udp: await serveUdp(server, decide), tcp: await serveTcp(server, decide) });
  }
  report();
  await ended;
}
