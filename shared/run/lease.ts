import type { UploadForm } from '../ports/leases.ts';
import type { Uses } from '../ports/services.ts';
import {
  GUARD_TOMBSTONE,
  LEASE_STATES,
  type Lease,
  leaseKey,
  type OpenLease,
  type Tombstone,
} from '../protocol/lease.ts';
import { reportPrefix } from '../protocol/report.ts';
import type { Outcome } from './run.ts';

export const RENEW_EVERY_MS = 2000;

/** Unconditional, so that it beats any renewal and also a creation that has yet to arrive. */
export async function stopLease({ leases }: Uses<'leases'>, key: string, why?: Outcome): Promise<void> {
  const awaitRecovery = !why || why.verdict === 'failed';
  const tombstone: Tombstone = { format: 1, state: 'stopped', code: why?.code ?? 'completed', awaitRecovery };
  await leases.put(key, JSON.stringify(tombstone));
}

/** One step's lease, as its holder sees it. */
export class HeldLease {
  readonly key: string;
  /** When the lease was last written, by this holder or an earlier one. */
  writtenAt: number;
  readonly #s: Uses<'leases' | 'policy'>;
  readonly #reports: string;
  readonly #signRecording: (() => Promise<UploadForm>) | undefined;
  #known: { etag: string; state: OpenLease['state']; counter: number } | undefined;

  constructor(s: Uses<'leases' | 'policy'>, runId: string, step: number, signRecording?: () => Promise<UploadForm>) {
    this.#signRecording = signRecording;
    this.#s = s;
    this.key = leaseKey(runId, step);
    this.#reports = reportPrefix(runId, step);
    this.writtenAt = s.clock.now();
  }

  get lapsed(): boolean {
    return this.#s.clock.now() - this.writtenAt > this.#s.policy.leaseTimeoutMs;
  }

  /** Creates or renews the lease. It never returns to an earlier state, and a lapsed one is not revived. */
  async renew(requestedState: OpenLease['state']): Promise<'held' | 'stopped' | 'lapsed'> {
    const { leases, clock } = this.#s;
    const [lease, stop, reports, recording] = await Promise.all([
      leases.signRead(this.key),
      leases.signFixedWrite(this.key, GUARD_TOMBSTONE),
      leases.signUploads(this.#reports),
      this.#signRecording?.(),
    ]);
    while (!this.lapsed) {
      const state = LEASE_STATES.findLast((name) => name === requestedState || name === this.#known?.state) ?? 'live';
      const counter = (this.#known?.counter ?? 0) + 1;
      const body: OpenLease = {
        format: 1,
        state,
        counter,
        writtenAt: clock.now(),
        links: { lease, stop, reports, recording },
      };
      const etag = await leases.put(this.key, JSON.stringify(body), this.#known?.etag ?? null);
      if (etag) {
        this.#known = { etag, state, counter };
        this.writtenAt = body.writtenAt;
        return 'held';
      }
      // A tombstone, another holder, or our own write whose answer was lost.
      const stored = await leases.get(this.key);
      const found = stored && (JSON.parse(stored.body) as Lease);
      if (!stored || !found || found.state === 'stopped') return 'stopped';
      this.#known = { etag: stored.etag, state: found.state, counter: found.counter };
      this.writtenAt = found.writtenAt;
    }
    return 'lapsed';
  }
}
