import type * as z from 'zod';
import type { Uses } from '../../ports/services.ts';
import { reportKey, reportSchema } from '../../protocol/report.ts';
import { attempt } from '../../run/attempt.ts';
import { readKillSwitch } from '../../run/kill-state.ts';
import { HeldLease, RENEW_EVERY_MS, stopLease } from '../../run/lease.ts';
import { aborted, inconclusive } from '../../run/outcomes.ts';
import { findRun, markStopped, runKey } from '../../run/records.ts';
import { reasonToStop } from '../../run/resume.ts';
import type { Outcome } from '../../run/run.ts';
import { formatDuration } from '../../units/duration.ts';
import type { PlannedReplay } from './plan.ts';
import { REPLAY_STEP, type ReplayStatus, type ReplayView, replayKey, STATUS_NAME, statusSchema } from './protocol.ts';

type Keeping = Uses<'leases' | 'policy'>;

/** Keeps a run's replay going for as long as one of the run's tasks is. */
export class ReplayKeeper {
  /** Longer than a fault's, since this lease also passes from one Lambda to the next. */
  readonly leaseTimeoutMs: number;
  readonly lease: HeldLease;
  readonly planned: PlannedReplay;
  readonly #s: Keeping;
  readonly #runId: string;
  readonly #leaving = new AbortController();
  /** Fires when the task is done, or the run must stop. */
  readonly signal = this.#leaving.signal;

  constructor(s: Keeping, runId: string, planned: PlannedReplay) {
    this.#s = s;
    this.#runId = runId;
    this.planned = planned;
    this.leaseTimeoutMs = 2 * s.policy.leaseTimeoutMs;
    const policy = { ...s.policy, leaseTimeoutMs: this.leaseTimeoutMs };
    this.lease = new HeldLease({ ...s, policy }, runId, REPLAY_STEP);
  }

  /** The work does not wait for it, so no revert does. */
  async during<T>(work: () => Promise<T>): Promise<T> {
    const keeping = this.#keep();
    try {
      return await work();
    } finally {
      this.#leaving.abort();
      await keeping;
    }
  }

  status(): Promise<ReplayStatus | undefined> {
    return this.#read(replayKey(this.#runId, STATUS_NAME), statusSchema);
  }

  /** What the host gave as its reason for not replaying. */
  async refusal(): Promise<{ code: string; reason: string } | undefined> {
    const { id } = this.planned.host;
    const report = await this.#read(reportKey(this.#runId, REPLAY_STEP, id, 'refused'), reportSchema);
    return report?.phase === 'refused' ? { code: report.code, reason: `${id}: ${report.reason}` } : undefined;
  }

  async #read<T>(key: string, schema: z.ZodType<T>): Promise<T | undefined> {
    const stored = await this.#s.leases.get(key);
    return stored && schema.parse(JSON.parse(stored.body));
  }

  async #keep(): Promise<void> {
    const s = this.#s;
    do {
      await attempt(s, 'keep the replay going', async () => {
        const stop = await this.#round();
        if (!stop) return;
        await Promise.all([markStopped(s, this.#runId, stop), stopLease(s, this.lease.key, stop)]);
        this.#leaving.abort();
      });
      if (!this.signal.aborted) await s.clock.sleep(RENEW_EVERY_MS, this.signal);
    } while (!this.signal.aborted);
  }

  async #round(): Promise<Outcome | undefined> {
    const s = this.#s;
    const [run, killSwitch] = await Promise.all([findRun(s, this.#runId), readKillSwitch(s)]);
    const stop = run && reasonToStop(run, killSwitch, s.clock.now());
    if (stop) return stop;
    if ((await this.lease.renew('live')) !== 'held') {
      return aborted('lease-lost', "The replay's lease lapsed or was stopped, so the traffic ended");
    }
    const summary = await this.status();
    if (!summary) return undefined;
    const { host, recording } = this.planned;
    const view: ReplayView = { hostId: host.id, recordingId: recording?.id, summary };
    await s.table.put(runKey(this.#runId, 'replay'), view);
    const silentMs = s.clock.now() - summary.at;
    if (silentMs <= this.leaseTimeoutMs) return undefined;
    const why = (await this.refusal())?.reason ?? `${host.id} has been silent for ${formatDuration(silentMs)}`;
    return inconclusive('replay-lost', `The traffic stopped. ${why}`);
  }
}
