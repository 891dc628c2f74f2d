import * as z from 'zod';
import { Refusal } from '../shared/faults/fault.ts';
import { LEASE_STATES, type Lease, type OpenLease, type Tombstone } from '../shared/protocol/lease.ts';
import { formatDuration } from '../shared/units/duration.ts';
import { type ClockEvidence, ClockWitness, provenDriftMs } from './clock-drift.ts';
import { pause } from './ending.ts';
import { errorText } from './files.ts';
import { exchange } from './http.ts';

// Neither divides a second, so that reads meet every part of the server's second and show more of the clock.
const POLL_MS = { preparing: 95, reconnecting: 95, live: 470 };
const READ_TIMEOUT_MS = 2000;
const REACH_WITHIN_MS = 5000;

const words = z.record(z.string(), z.string());
const leaseSchema: z.ZodType<Lease> = z.union([
  z.object({
    format: z.literal(1),
    state: z.enum(LEASE_STATES),
    counter: z.number(),
    writtenAt: z.number(),
    links: z.object({
      lease: z.string(),
      stop: z.object({ url: z.string(), headers: words }),
      reports: z.object({ url: z.string(), fields: words }),
      recording: z.object({ url: z.string(), fields: words }).optional(),
    }),
  }),
  z.object({ format: z.literal(1), state: z.literal('stopped'), code: z.string(), awaitRecovery: z.boolean() }),
]);

interface Reading {
  lease: Lease;
  clock: ClockEvidence;
}

// Most polls find the lease as it was.
let parsed: { body: string; lease: Lease } | undefined;

async function readLease(url: string): Promise<Reading> {
  const sentAt = Date.now();
  const { status, body, date } = await exchange(url, { timeoutMs: READ_TIMEOUT_MS });
  const receivedAt = Date.now();
  if (status !== 200) throw new Error(`HTTP status ${status}`);
  if (parsed?.body !== body) parsed = { body, lease: leaseSchema.parse(JSON.parse(body)) };
  const { lease } = parsed;
  const leaseWrittenAt = lease.state === 'stopped' ? 0 : lease.writtenAt;
  return { lease, clock: { sentAt, receivedAt, serverDate: date, leaseWrittenAt } };
}

function stoppedRefusal({ code }: Tombstone): Refusal {
  return new Refusal('stopped', `The step was already stopped (${code}).`);
}

export interface LeaseEvents {
  /** Before each poll. Waking costs the agent more than its work, so other upkeep shares this beat. */
  polling?(): void;
  renewed?(): void;
  stopped?(tombstone: Tombstone): void;
  lost?(detail: string): void;
  clockIsOff?(complaint: string): void;
}

/** Follows one lease. After the first read it goes by the monotonic clock alone. */
export class LeaseWatcher {
  /** The newest version that had links. */
  current: OpenLease;
  tombstone: Tombstone | undefined;
  readonly #timeoutMs: number;
  readonly #clock = new ClockWitness();
  readonly #listeners: LeaseEvents[] = [];
  readonly #prepared = Promise.withResolvers<void>();
  readonly #live = Promise.withResolvers<void>();
  #changedAt: number;
  #lastError = '';
  #expiry: NodeJS.Timeout | undefined;

  private constructor(lease: OpenLease, clock: ClockEvidence, timeoutMs: number) {
    this.current = lease;
    this.#timeoutMs = timeoutMs;
    this.#clock.add(clock);
    // The lease may have been abandoned long before this host first saw it.
    this.#changedAt = performance.now() - Math.max(0, Date.now() - provenDriftMs(clock) - lease.writtenAt);
    this.#announceState();
  }

  static async reach(url: string, timeoutMs: number): Promise<LeaseWatcher> {
    const giveUpAt = performance.now() + REACH_WITHIN_MS;
    for (;;) {
      const reading = await readLease(url).catch(errorText);
      if (typeof reading !== 'string') {
        const { lease, clock } = reading;
        if (lease.state === 'stopped') throw stoppedRefusal(lease);
        return new LeaseWatcher(lease, clock, timeoutMs);
      }
      if (performance.now() > giveUpAt) {
        throw new Refusal('lease-unreachable', `Cannot read the lease: ${reading}. Check this host's route to S3.`);
      }
      await pause(250);
    }
  }

  /** Resolves when every host of the step is ready, so that this one may be changed. */
  get prepared(): Promise<void> {
    return this.#prepared.promise;
  }

  get live(): Promise<void> {
    return this.#live.promise;
  }

  leftMs(): number {
    return this.#changedAt + this.#timeoutMs - performance.now();
  }

  async requireUsable(): Promise<void> {
    // A busy server can send one stale Date header, so it takes two.
    if (this.#clock.complaint(1)) await this.poll();
    const complaint = this.#clock.complaint(2);
    if (complaint) throw new Refusal('clock-drift', complaint);
    if (this.tombstone) throw stoppedRefusal(this.tombstone);
    if (this.leftMs() <= 0) throw new Refusal('lease-stale', `${this.#lapse()} when the command arrived.`);
  }

  /** One poll serves all the scopes of a step. */
  watch(events: LeaseEvents = {}): void {
    if (this.#listeners.push(events) === 1) void this.#keepPolling();
  }

  /** Until the tombstone, even once the lease is lost, because the reports need fresh links. */
  async #keepPolling(): Promise<void> {
    this.#armExpiry();
    for (let polledAt = performance.now(); !this.tombstone;) {
      await pause(polledAt + POLL_MS[this.current.state] - performance.now());
      polledAt = performance.now();
      for (const events of this.#listeners) events.polling?.();
      await this.poll();
    }
  }

  async poll(): Promise<void> {
    const askedAt = performance.now();
    const reading = await readLease(this.current.links.lease).catch(errorText);
    this.#lastError = typeof reading === 'string' ? ` (${reading})` : '';
    if (typeof reading === 'string' || this.tombstone) return;
    const { lease, clock } = reading;
    this.#clock.add(clock);
    const complaint = this.#clock.complaint(3);
    if (complaint) for (const events of this.#listeners) events.clockIsOff?.(complaint);
    if (lease.state === 'stopped') {
      this.tombstone = lease;
      clearTimeout(this.#expiry);
      for (const events of this.#listeners) events.stopped?.(lease);
    } else if (lease.counter > this.current.counter) {
      this.current = lease;
      this.#changedAt = askedAt;
      this.#armExpiry();
      for (const events of this.#listeners) events.renewed?.();
      this.#announceState();
    }
  }

  #announceState(): void {
    if (this.current.state !== 'preparing') this.#prepared.resolve();
    if (this.current.state === 'live') this.#live.resolve();
  }

  #lapse(): string {
    return `The lease had not been renewed for ${formatDuration(this.#timeoutMs)}`;
  }

  #armExpiry(): void {
    clearTimeout(this.#expiry);
    const expire = (): void => {
      for (const events of this.#listeners) events.lost?.(this.#lapse() + this.#lastError);
    };
    this.#expiry = setTimeout(expire, Math.max(0, this.leftMs()));
  }
}
