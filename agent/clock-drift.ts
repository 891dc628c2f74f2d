import { formatDuration } from '../shared/units/duration.ts';

const MAX_DRIFT_MS = 500;

export interface ClockEvidence {
  /** The host's wall clock around one read of the lease. */
  sentAt: number;
  receivedAt: number;
  /** The reply's `Date` header, which is cut to the second. NaN without one. */
  serverDate: number;
  leaseWrittenAt: number;
}

/** The least by which the host's clock must be off: positive when ahead, and zero when it may be right. */
export function provenDriftMs({ sentAt, receivedAt, serverDate, leaseWrittenAt }: ClockEvidence): number {
  const behind = Math.max(leaseWrittenAt, serverDate || 0) - receivedAt;
  if (behind > 0) return -behind;
  return Math.max(0, sentAt - (serverDate + 1000) || 0);
}

/**
 * Judges the clock by every read of the lease. One read proves little of a clock that is ahead, unless it comes just
 * before the server's second ticks, and some of many reads do.
 */
export class ClockWitness {
  #proofs: number[] = [];

  add(evidence: ClockEvidence): void {
    const driftMs = provenDriftMs(evidence);
    const { sentAt, receivedAt, serverDate } = evidence;
    const isNotAhead = receivedAt - serverDate <= MAX_DRIFT_MS;
    const isNotBehind = serverDate + 1000 - sentAt <= MAX_DRIFT_MS;
    // A busy server can send a stale Date header, so a read that clears the clock cancels those that accused it.
    this.#proofs = this.#proofs.filter((proof) => !(proof > 0 ? isNotAhead : isNotBehind));
    if (Math.abs(driftMs) > MAX_DRIFT_MS) this.#proofs.push(driftMs);
  }

  /** Why the clock is unfit, once that many reads have shown it. */
  complaint(reads: number): string | undefined {
    const driftMs = this.#proofs.at(-1);
    if (driftMs === undefined || this.#proofs.length < reads) return undefined;
    const offset = `${formatDuration(Math.abs(driftMs))} ${driftMs > 0 ? 'ahead' : 'behind'}`;
    return `This host's clock is at least ${offset}, and ${MAX_DRIFT_MS}ms is the limit. Fix its time sync.`;
  }
}
