import { once } from 'node:events';
import { closeSync, writeSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { Flow, parseSegment } from '../../shared/faults/http/intercept/flow.ts';
import type { CloseRequest } from '../../shared/faults/http/intercept/open-connections.ts';
import { readLink } from '../files.ts';
import { invokeNamedSyscall } from '../syscall.ts';
import { getSocketOption, type SocketOption } from './socket-calls.ts';

/** A connection with no traffic for this long is judged by the kernel's counters alone. */
const OBSERVATION_MS = 1000;
const TIMEOUT_MS = 4000;
/** A client that sends requests back to back has sent the next one within this time. */
const MIN_IDLE_MS = 3;
const MAX_PACKETS_PER_POLL = 2000;
const AF_PACKET = 17;
const SOCK_DGRAM_NONBLOCK = 0x802;
const ETH_P_ALL_BIG_ENDIAN = 0x300;
const TCP_INFO: SocketOption = [6, 11];
const TCP_ESTABLISHED = 1;
const SHUT_RDWR = 2;

type Target = CloseRequest[number];
interface Candidate extends Target {
  flow: Flow;
  lastSegmentMs: number;
  /** The kernel's count of data segments when it last changed. */
  segmentCount?: number;
}

/** Returns this process's own descriptor for another process's socket, or -1. */
function duplicateSocket({ pid, fd, inode }: Target): number {
  const pidfd = invokeNamedSyscall('pidfd_open', pid, 0);
  if (pidfd < 0) return -1;
  const duplicateFd = invokeNamedSyscall('pidfd_getfd', pidfd, fd, 0);
  closeSync(pidfd);
  // The process may have reused `fd` since it was listed.
  if (duplicateFd < 0 || readLink(`/proc/self/fd/${duplicateFd}`) === `socket:[${inode}]`) return duplicateFd;
  closeSync(duplicateFd);
  return -1;
}

function readTcpInfo(
  fd: number,
  isServer: boolean,
): { segmentCount: number; isAnswered: boolean; quietMs: number } | undefined {
  const info = getSocketOption(fd, TCP_INFO, 160);
  if (info?.[0] !== TCP_ESTABLISHED) return undefined;
  const sent = { ageMs: info.readUInt32LE(44), count: info.readUInt32LE(156) };
  const received = { ageMs: info.readUInt32LE(52), count: info.readUInt32LE(152) };
  const [request, response] = isServer ? [received, sent] : [sent, received];
  // Ages have the resolution of a kernel tick, so they are equal after a fast response.
  const isAnswered =
    response.ageMs === request.ageMs ? response.count > 0 || request.count === 0 : response.ageMs < request.ageMs;
  return { segmentCount: sent.count + received.count, isAnswered, quietMs: Math.min(sent.ageMs, received.ageMs) };
}

/** Closes each connection between two requests with a FIN, as a keep-alive timeout does, and prints how many it closed. */
export async function closeIdleConnections(): Promise<void> {
  const [line] = await once(createInterface({ input: process.stdin }), 'line');
  const candidates = (JSON.parse(line) as CloseRequest).map(
    (target): Candidate => ({ ...target, flow: new Flow(), lastSegmentMs: 0 }),
  );
  const byPorts = Map.groupBy(candidates, ({ clientPort, serverPort }) => `${clientPort} ${serverPort}`);
  const byServerPort = Map.groupBy(candidates, ({ serverPort }) => serverPort);
  const captureFd = invokeNamedSyscall('socket', AF_PACKET, SOCK_DGRAM_NONBLOCK, ETH_P_ALL_BIG_ENDIAN);
  const packet = Buffer.alloc(2 ** 17);
  const readPackets = (): void => {
    for (let count = 0; count < MAX_PACKETS_PER_POLL; count++) {
      const length = invokeNamedSyscall('read', captureFd, packet, packet.length);
      if (length < 0) return;
      const segment = parseSegment(packet.subarray(0, length));
      if (!segment) continue;
      const { sourcePort, destinationPort } = segment;
      for (const { flow } of byPorts.get(`${sourcePort} ${destinationPort}`) ?? []) flow.addClientSegment(segment);
      for (const { flow } of byPorts.get(`${destinationPort} ${sourcePort}`) ?? []) flow.addServerSegment(segment);
    }
  };
  const isSupported = ({ flow, includesRedis }: Candidate): boolean =>
    flow.protocol === 'http' || (flow.protocol === 'redis' && includesRedis);
  /** A silent connection is assumed to use the same protocol as the active ones on its port. */
  const findUnsupportedPorts = (): number[] =>
    [...byServerPort].flatMap(([port, group]) =>
      group.some(({ flow }) => flow.protocol) && !group.some(isSupported) ? port : [],
    );

  const startMs = performance.now();
  const pending = new Set(candidates);
  let closedCount = 0;
  while (pending.size > 0 && performance.now() - startMs < TIMEOUT_MS) {
    readPackets();
    const unsupportedPorts = findUnsupportedPorts();
    const isObserved = performance.now() - startMs >= OBSERVATION_MS;
    for (const candidate of pending) {
      const { flow } = candidate;
      if (flow.protocol ? !(flow.isIdle && isSupported(candidate)) : !isObserved) {
        if (isObserved && !isSupported(candidate)) pending.delete(candidate);
        continue;
      }
      const fd = duplicateSocket(candidate);
      const info = fd < 0 ? undefined : readTcpInfo(fd, candidate.isServer);
      if (!info || (!flow.protocol && unsupportedPorts.includes(candidate.serverPort))) pending.delete(candidate);
      else if (info.segmentCount !== candidate.segmentCount) {
        // The next poll reads the segments that this count includes.
        candidate.segmentCount = info.segmentCount;
        candidate.lastSegmentMs = performance.now();
      } else if (
        info.isAnswered &&
        performance.now() - candidate.lastSegmentMs >= MIN_IDLE_MS &&
        (flow.protocol || info.quietMs >= OBSERVATION_MS)
      ) {
        if (invokeNamedSyscall('shutdown', fd, SHUT_RDWR) === 0) closedCount++;
        pending.delete(candidate);
      }
      // A descriptor that stayed open here would keep the owner's close() from taking effect.
      if (fd >= 0) closeSync(fd);
    }
    await sleep(1);
  }
  writeSync(1, `closed=${closedCount}\n`);
}
