import { readSync, writeFileSync, writeSync } from 'node:fs';
import { setPriority } from 'node:os';
import { type DelayConfig, type DelayStatistics, MAX_DRAIN_MS } from '../../../shared/faults/network/delay/protocol.ts';
import { appendCompatQueueRule } from './compat-rule.ts';
import { Delayer } from './delayer.ts';
import { createKillTimer, createPoller } from './kernel.ts';

/** If this process stalls for this long, the kernel kills it, and packets then bypass its queue. */
const STALL_TIMEOUT_SECONDS = 3;
const TICK_MS = 100;
const NICENESS = -15;
const STDIN_FD = 0;
const READY_BITS = { packets: 1, commands: 2 };

function raisePriority(): void {
  try {
    setPriority(NICENESS);
    // With autogrouping, niceness counts only within a session, and this process has its own.
    writeFileSync('/proc/self/autogroup', String(NICENESS));
  } catch {
    // The kernel may have no autogrouping. Without CAP_SYS_NICE, the delay is only less precise on a busy host.
  }
}

/**
 * The role `packet-delay`. Any line on stdin prints the statistics, `drain` also drains the queue, `attach` adds the rule
 * for `compatTable`, and the end of stdin ends the process. The loop is synchronous, because Node's timers have a resolution of 1 ms.
 */
export function servePacketDelay(config: DelayConfig): void {
  raisePriority();
  const delayer = new Delayer(config);
  const restartKillTimer = createKillTimer(STALL_TIMEOUT_SECONDS);
  const waitForInput = createPoller([delayer.captureQueue.socketFd, STDIN_FD]);
  const input = Buffer.alloc(4096);
  let commandCount = 0;
  let isDrained = false;
  let flushAtMs = Number.POSITIVE_INFINITY;
  let nextTickMs = 0;
  const printStatistics = (): void => {
    const statistics: DelayStatistics = { ...delayer.getStatistics(), commandCount, isDrained };
    writeSync(1, `${JSON.stringify(statistics)}\n`);
  };
  printStatistics();
  for (;;) {
    const nowMs = performance.now();
    if (nowMs >= nextTickMs) {
      nextTickMs = nowMs + TICK_MS;
      restartKillTimer();
    }
    delayer.releasePackets(nowMs >= flushAtMs ? Number.POSITIVE_INFINITY : nowMs);
    const { nextReleaseMs } = delayer.queue;
    const isEmpty = !Number.isFinite(nextReleaseMs);
    if (delayer.isDraining && isEmpty && !isDrained) {
      isDrained = true;
      printStatistics();
    }
    const wakeAtMs = isEmpty ? nextTickMs : Math.min(nextTickMs, nextReleaseMs, flushAtMs);
    const readyBits = waitForInput(wakeAtMs - performance.now());
    if (readyBits & READY_BITS.packets) delayer.enqueuePendingPackets();
    if (readyBits & READY_BITS.commands) {
      const commands = input.toString('utf8', 0, readSync(STDIN_FD, input));
      if (!commands) return;
      commandCount += commands.split('\n').length - 1;
      if (config.compatTable && commands.includes('attach'))
        appendCompatQueueRule(config.compatTable, config.queueNumber);
      delayer.isDraining ||= commands.includes('drain');
      if (delayer.isDraining) flushAtMs = Math.min(flushAtMs, nowMs + MAX_DRAIN_MS);
      printStatistics();
    }
  }
}
