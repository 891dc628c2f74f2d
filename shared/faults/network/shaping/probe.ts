import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { writeSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { PROBE_ADDRESS, type ProbeResult } from './probe-result.ts';

/** Few enough for the socket's buffer, so that none is lost but to the fault. */
const MOST_AT_ONCE = 20;
const STRAGGLERS_MS = 150;

export function summarise(sent: number, arrivals: { serial: number; delayMs: number }[]): ProbeResult {
  const firsts = [...Map.groupBy(arrivals, ({ serial }) => serial).values()].flatMap((copies) => copies[0] ?? []);
  const delays = firsts.map(({ delayMs }) => delayMs).sort((a, b) => a - b);
  let earliestLater = Number.POSITIVE_INFINITY;
  let early = 0;
  for (const { serial } of firsts.toReversed()) {
    if (serial > earliestLater) early++;
    else earliestLater = serial;
  }
  return {
    sent,
    arrived: firsts.length,
    duplicates: arrivals.length - firsts.length,
    early,
    delayMs: delays.reduce((sum, delay) => sum + delay, 0) / (delays.length || 1),
    shortestMs: delays[0] ?? 0,
    longestMs: delays.at(-1) ?? 0,
  };
}

/** The agent's role `network-probe`: sends numbered datagrams to itself, and prints what the queue did to them. */
export async function probeQueue(args: string[]): Promise<void> {
  const [count = 0, holdMs = 0] = args.map(Number);
  const arrivals: { serial: number; delayMs: number }[] = [];
  const socket = createSocket({ type: 'udp4', recvBufferSize: 2 ** 22 }, (datagram) => {
    if (datagram.length < 16) return;
    arrivals.push({ serial: datagram.readDoubleBE(0), delayMs: performance.now() - datagram.readDoubleBE(8) });
  });
  await once(socket.bind(0, PROBE_ADDRESS), 'listening');
  socket.on('error', () => {}).connect(socket.address().port, PROBE_ADDRESS);
  await once(socket, 'connect');
  writeSync(1, '{}\n');
  const atOnce = Math.min(MOST_AT_ONCE, Math.ceil(count / 50));
  for (let serial = 0; serial < count; serial++) {
    const datagram = Buffer.alloc(256);
    datagram.writeDoubleBE(serial, 0);
    datagram.writeDoubleBE(performance.now(), 8);
    socket.send(datagram);
    if (serial % atOnce === 0) await sleep(1);
  }
  await sleep(holdMs + STRAGGLERS_MS);
  // Once more, in case this process was kept waiting and has datagrams to read.
  await sleep(10);
  writeSync(1, `${JSON.stringify(summarise(count, arrivals))}\n`);
}
