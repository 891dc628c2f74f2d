import {
  type DelayConfig,
  type DelayStatistics,
  REPLACEABLE_MARK,
} from '../../../shared/faults/network/delay/protocol.ts';
import { createDuplicateSender, flipRandomBit, setPacketLength } from './ip-packet.ts';
import { isInInitialUserNamespace } from './kernel.ts';
import {
  getRequeueVerdict,
  MAX_PAYLOAD_BYTES,
  NetfilterQueue,
  NF_ACCEPT,
  NF_DROP,
  type ReceivedPacket,
} from './netfilter-queue.ts';
import { DelayQueue, type QueuedPacket } from './queue.ts';

/** Reads and releases alternate in batches, so that a burst in one does not stall the other. */
const RELEASE_BATCH_SIZE = 64;
/** A packet of twice its length plus this exceeds its kernel buffer, whose size is rounded up to a power of two. */
const PADDING_BYTES = 1024;

const drawPercent = (percent: number): boolean => percent > 0 && 100 * Math.random() < percent;

/**
 * Accepts each packet of an NFQUEUE when it is due.
 *
 * A queued packet from a local socket still counts against that socket's send buffer and TCP Small Queues limit, which
 * would turn the delay into a rate limit. A verdict that enlarges the packet makes the kernel replace it with a copy
 * that has no socket. Such a packet is therefore padded into a second queue, and restored by its final verdict.
 * Where the kernel forbids that, a packet with REPLACEABLE_MARK is dropped, and its duplicate is sent when due.
 */
export class Delayer {
  readonly queue: DelayQueue;
  readonly captureQueue: NetfilterQueue;
  /** While true, new packets pass without delay. */
  isDraining = false;
  readonly #paddedQueue: NetfilterQueue;
  readonly #config: DelayConfig;
  readonly #sendDuplicate = createDuplicateSender();
  readonly #counts = {
    enqueuedCount: 0,
    releasedCount: 0,
    overflowCount: 0,
    duplicateCount: 0,
    corruptCount: 0,
    totalDelayMs: 0,
    minDelayMs: 0,
    maxDelayMs: 0,
  };
  /** In a user namespace, newer kernels drop a packet whose verdict changes it. */
  #canPad = isInInitialUserNamespace();
  #hasReceivedPadded = false;
  #pendingPaddedCount = 0;

  constructor(config: DelayConfig) {
    this.#config = config;
    this.queue = new DelayQueue(config.maxQueueBytes);
    this.captureQueue = new NetfilterQueue(config.queueNumber, true);
    this.#paddedQueue = new NetfilterQueue(config.queueNumber + 1, false);
  }

  getStatistics(): Omit<DelayStatistics, 'commandCount' | 'isDrained'> {
    return { ...this.#counts, overflowCount: this.#counts.overflowCount + this.captureQueue.bypassCount };
  }

  enqueuePendingPackets(): void {
    this.captureQueue.receive(this.#handleCapturedPacket);
    this.#enqueuePaddedPackets();
  }

  releasePackets(dueMs: number): void {
    const counts = this.#counts;
    for (let count = 0; count < RELEASE_BATCH_SIZE; count++) {
      const entry = this.queue.popDue(dueMs);
      if (!entry) break;
      const delayMs = performance.now() - entry.arrivalMs;
      this.#releasePacket(entry);
      counts.minDelayMs = counts.releasedCount++ === 0 ? delayMs : Math.min(counts.minDelayMs, delayMs);
      counts.maxDelayMs = Math.max(counts.maxDelayMs, delayMs);
      counts.totalDelayMs += delayMs;
    }
    this.#paddedQueue.flush();
    this.captureQueue.flush();
  }

  readonly #handleCapturedPacket = (packet: ReceivedPacket): void => {
    const { captureQueue } = this;
    const { id, isLocal, buffer, offset, byteCount } = packet;
    const paddedBytes = 2 * byteCount + PADDING_BYTES;
    if (this.isDraining) {
      captureQueue.addVerdict(id, NF_ACCEPT);
    } else if (isLocal && this.#canPad && paddedBytes <= MAX_PAYLOAD_BYTES) {
      const target = captureQueue.addVerdict(id, getRequeueVerdict(this.#paddedQueue.queueNumber), paddedBytes);
      buffer.copy(captureQueue.output, target, offset, offset + byteCount);
      setPacketLength(captureQueue.output, target, paddedBytes);
      this.#pendingPaddedCount++;
    } else {
      // Earlier packets of the same socket must enter the queue first.
      if (isLocal) this.#enqueuePaddedPackets();
      const isReplaced = isLocal && !this.#canPad && byteCount <= MAX_PAYLOAD_BYTES && packet.mark === REPLACEABLE_MARK;
      const isQueued = this.#enqueuePacket(packet, byteCount, isReplaced ? 'none' : 'original');
      if (!isQueued || isReplaced) captureQueue.addVerdict(id, isQueued ? NF_DROP : NF_ACCEPT);
    }
  };

  readonly #handlePaddedPacket = (packet: ReceivedPacket): void => {
    const { id, buffer, offset } = packet;
    const byteCount = (packet.byteCount - PADDING_BYTES) / 2;
    this.#hasReceivedPadded = true;
    setPacketLength(buffer, offset, byteCount);
    if (this.#enqueuePacket(packet, byteCount, 'padded')) return;
    const target = this.#paddedQueue.addVerdict(id, NF_ACCEPT, byteCount);
    buffer.copy(this.#paddedQueue.output, target, offset, offset + byteCount);
  };

  #enqueuePaddedPackets(): void {
    this.captureQueue.flush();
    if (this.#pendingPaddedCount === 0) return;
    while (this.#paddedQueue.receive(this.#handlePaddedPacket));
    // A kernel that rejects the padding would otherwise drop every local packet.
    this.#canPad = this.#hasReceivedPadded;
    this.#pendingPaddedCount = 0;
  }

  #enqueuePacket(
    { id, buffer, offset }: ReceivedPacket,
    byteCount: number,
    kernelCopy: QueuedPacket['kernelCopy'],
  ): boolean {
    const { latencyMs, jitterMs } = this.#config;
    const nowMs = performance.now();
    const entry = this.queue.push(byteCount, nowMs, nowMs + latencyMs + jitterMs * (2 * Math.random() - 1));
    if (!entry) {
      this.#counts.overflowCount++;
      return false;
    }
    entry.id = id;
    entry.kernelCopy = kernelCopy;
    buffer.copy(entry.content, 0, offset, offset + byteCount);
    this.#counts.enqueuedCount++;
    return true;
  }

  #releasePacket({ id, kernelCopy, content, byteCount }: QueuedPacket): void {
    const isComplete = byteCount <= MAX_PAYLOAD_BYTES;
    const isCorrupt = isComplete && drawPercent(this.#config.corruptPercent);
    if (isCorrupt) {
      flipRandomBit(content, byteCount);
      this.#counts.corruptCount++;
    }
    // Each path has its own socket, so the verdicts of the others are sent first, to keep the packets in order.
    if (kernelCopy !== 'padded') this.#paddedQueue.flush();
    if (kernelCopy !== 'original') this.captureQueue.flush();
    const source = kernelCopy === 'padded' ? this.#paddedQueue : this.captureQueue;
    if (kernelCopy === 'none') {
      this.#sendDuplicate(content, byteCount);
    } else {
      const target = source.addVerdict(id, NF_ACCEPT, kernelCopy === 'padded' || isCorrupt ? byteCount : 0);
      if (target > 0) content.copy(source.output, target, 0, byteCount);
    }
    if (!isComplete || !drawPercent(this.#config.duplicatePercent)) return;
    // The original goes first, so that it creates the connection tracking entry.
    source.flush();
    if (this.#sendDuplicate(content, byteCount)) this.#counts.duplicateCount++;
  }
}
