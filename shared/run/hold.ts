import type { ArmedChecks } from '../checks/result.ts';
import { pollIntervalMs, watchChecks } from '../checks/watch.ts';
import type { Acting } from '../faults/api.ts';
import type { Uses } from '../ports/services.ts';
import { reportPrefix } from '../protocol/report.ts';
import { recordingForm } from '../traffic/experiment/recording-step.ts';
import { formatDuration } from '../units/duration.ts';
import { advanceApiStep, apiUseOf } from './api-step.ts';
import { attempt, errorText } from './attempt.ts';
import { collectReports, faultSpan, noteChecks } from './evidence.ts';
import { readKillSwitch } from './kill-state.ts';
import { launchFailure, launchStep } from './launch.ts';
import { HeldLease, RENEW_EVERY_MS, stopLease } from './lease.ts';
import { aborted, errored } from './outcomes.ts';
import { progressOf } from './progress.ts';
import { checkAfterReconnection, getLeaseState } from './reconnection.ts';
import { findRun, markStopped, plannedStep, type StoredPlan, saveSamples, updateStep } from './records.ts';
import { reasonToStop } from './resume.ts';
import type { Outcome, Run, StepRecord } from './run.ts';
import { scopeOf } from './scope.ts';
import { getSilenceDeadlines, handleSilentHosts } from './silence.ts';

export type Holding = Uses<'leases' | 'launcher' | 'commands' | 'metrics' | 'policy' | 'kubernetes'> & Partial<Acting>;

interface Held {
  run: Run;
  stored: StoredPlan;
  armed: ArmedChecks;
  step: StepRecord;
}

const RETRY_MS = 500;
const ASK_SSM_EVERY_MS = 3000;

/** Three loops on timers of their own, so that a slow metric or a throttled command never holds up the lease. */
export class Hold {
  readonly #s: Holding;
  readonly #held: Held;
  readonly #lease: HeldLease;
  readonly #leaving = new AbortController();
  #ending: Promise<void> | undefined;
  #askedSsmAt: number;

  constructor(s: Holding, held: Held) {
    this.#s = s;
    this.#held = held;
    const { index } = held.step;
    const recording = recordingForm(s, held.run, index, plannedStep(held.stored.plan, index).faults);
    this.#lease = new HeldLease(s, held.run.id, index, recording);
    this.#askedSsmAt = s.clock.now();
  }

  /** True when the step has ended; false when it is handed over. */
  async until(handOverAt: number): Promise<boolean> {
    const { clock } = this.#s;
    // A kill switch pulled before the lease existed had nothing to stop, so it is read after the lease is created.
    await this.#writeLease();
    await this.#mayGoOn();
    await Promise.all([
      clock.sleep(handOverAt - clock.now(), this.#leaving.signal).then(() => this.#leaving.abort()),
      this.#repeat('renew the lease', this.#renewEveryMs, () => this.#renew()),
      this.#repeat('follow the hosts', 0, () => this.#followHosts()),
      this.#actThroughApi(),
      this.#repeat('watch the checks', 0, () => this.#watchChecks()),
    ]);
    await this.#ending;
    return this.#ending !== undefined;
  }

  get #renewEveryMs(): number {
    return Math.min(RENEW_EVERY_MS, this.#s.policy.leaseTimeoutMs / 4);
  }

  /** `round` gives the pause before the next. Errors are ridden out for as long as a host would ride them out. */
  async #repeat(what: string, firstPauseMs: number, round: () => Promise<number>): Promise<void> {
    const { clock, log, policy } = this.#s;
    let failingSince: number | undefined;
    for (let pauseMs = firstPauseMs; ;) {
      await clock.sleep(pauseMs, this.#leaving.signal);
      if (this.#leaving.signal.aborted) return;
      try {
        pauseMs = await round();
        failingSince = undefined;
      } catch (error) {
        log.error(`Could not ${what}`, { error: errorText(error) });
        failingSince ??= clock.now();
        pauseMs = RETRY_MS;
        if (this.#lease.lapsed) this.#endAsLapsed();
        else if (clock.now() - failingSince > policy.leaseTimeoutMs) {
          this.#end(errored('internal-error', `Squall could not ${what}: ${errorText(error)}`));
        }
      }
    }
  }

  async #renew(): Promise<number> {
    if (await this.#mayGoOn()) await this.#writeLease();
    return this.#renewEveryMs;
  }

  async #mayGoOn(): Promise<boolean> {
    const s = this.#s;
    const [run = this.#held.run, killSwitch] = await Promise.all([findRun(s, this.#held.run.id), readKillSwitch(s)]);
    const stop = reasonToStop(run, killSwitch, s.clock.now());
    if (stop) this.#end(stop, () => markStopped(s, run.id, stop));
    return !stop;
  }

  async #writeLease(): Promise<void> {
    const state = await this.#lease.renew(getLeaseState(this.#held.step));
    if (state === 'lapsed') this.#endAsLapsed();
    // Whoever wrote the tombstone has said why, and what hosts should do about recovery.
    if (state === 'stopped') this.#ending ??= Promise.resolve(this.#leaving.abort());
  }

  async #followHosts(): Promise<number> {
    const [s, held] = [this.#s, this.#held];
    const { run, stored } = held;
    if (held.step.launchedAt === undefined) {
      const refusal = await launchStep(s, run, stored, held.step, this.#leaving.signal);
      if (refusal) return this.#end(refusal);
      held.step = await updateStep(s, run.id, held.step.index);
    }
    // Taken before the listing, so that a stalled function does not mistake its own delay for a host's silence.
    const listedAt = s.clock.now();
    const listing = await s.leases.list(reportPrefix(run.id, held.step.index));
    held.step = await collectReports(s, run.id, held.step, listing);
    const progress = progressOf(held.step, plannedStep(stored.plan, held.step.index).durationMs, s.clock.now());
    if (progress.state === 'over') return this.#end(progress.cut);
    if (progress.state === 'ready') return this.#goLive();
    const deadlines = getSilenceDeadlines(held.step, listing);
    const silentIds = [...deadlines].flatMap(([id, deadline]) => (deadline <= listedAt ? id : []));
    if (silentIds.length > 0) return this.#handleSilence(silentIds);
    const pollMs = progress.state === 'reconnected' ? await this.#injectOnceChecksHold() : progress.pollMs;
    if (progress.state === 'starting' && s.clock.now() - this.#askedSsmAt > ASK_SSM_EVERY_MS) {
      await attempt(s, 'read the results of the launch', async () => {
        const refusal = await launchFailure(s, held.step);
        if (refusal) this.#end(refusal);
      });
      // Reports bring the good news; this is only for the bad, so it backs off and spares SSM's rate.
      this.#askedSsmAt = s.clock.now() + (s.clock.now() - held.step.begunAt) / 2;
    }
    return Math.max(0, Math.min(pollMs, Math.min(...deadlines.values()) - s.clock.now()));
  }

  async #handleSilence(silentIds: string[]): Promise<number> {
    const [s, held] = [this.#s, this.#held];
    const cut = await handleSilentHosts(s, held.run.id, held.step, silentIds);
    if (cut) return this.#end(cut);
    held.step = await updateStep(s, held.run.id, held.step.index);
    return 0;
  }

  async #injectOnceChecksHold(): Promise<number> {
    const { run, stored, armed, step } = this.#held;
    const blocker = await checkAfterReconnection(this.#s, run.spec, armed, scopeOf(stored.plan, step.index), step);
    if (blocker) return 'waitMs' in blocker ? blocker.waitMs : this.#end(blocker);
    return this.#advanceLease((record, now) => {
      record.reconnection = { checksHeldAt: record.reconnection?.checksHeldAt ?? now };
    });
  }

  async #actThroughApi(): Promise<void> {
    const { run, stored, step } = this.#held;
    const use = run.spec.mode === 'inject' && apiUseOf(plannedStep(stored.plan, step.index).faults);
    if (!use) return;
    const { fleet, disruptor, restorer, listenerReader } = this.#s;
    if (!fleet || !disruptor || !restorer || !listenerReader)
      throw new Error('This function may not make faults through an API');
    const s = { ...this.#s, fleet, disruptor, restorer, listenerReader };
    const { targets } = scopeOf(stored.plan, step.index);
    await this.#repeat('make the fault', 0, async () => {
      const known = await updateStep(s, run.id, step.index);
      const toCall = known.liveAt !== undefined && Object.values(known.hosts).some(({ api }) => api && !api.calledAt);
      if (toCall && !(await this.#mayGoOn())) return 0;
      this.#held.step = await advanceApiStep(s, run.id, known, use, targets);
      return Math.min(10_000, Math.max(200, (s.clock.now() - (known.liveAt ?? Infinity)) / 2));
    });
  }

  #goLive(): Promise<number> {
    return this.#advanceLease((record, now) => {
      record.liveAt ??= now;
    });
  }

  /** Stores the step's next state before the lease tells the hosts of it. */
  async #advanceLease(change: (step: StepRecord, now: number) => void): Promise<number> {
    const [s, held] = [this.#s, this.#held];
    if (!(await this.#mayGoOn())) return 0;
    held.step = await updateStep(s, held.run.id, held.step.index, (step) => {
      if (step.stoppedAt === undefined) change(step, s.clock.now());
    });
    await this.#writeLease();
    return 0;
  }

  async #watchChecks(): Promise<number> {
    const s = this.#s;
    const { run, stored, armed, step } = this.#held;
    const from = faultSpan(step)?.from;
    if (from === undefined) return RETRY_MS;
    const { samples, stop, results } = await watchChecks(s, run.spec, armed, scopeOf(stored.plan, step.index), from);
    if (stop) this.#end(stop);
    await attempt(s, 'store the readings', async () => {
      await saveSamples(s, run.id, samples);
      await updateStep(s, run.id, step.index, (record) => noteChecks(record, results));
    });
    return pollIntervalMs(run.spec);
  }

  #endAsLapsed(): void {
    const timeout = formatDuration(this.#s.policy.leaseTimeoutMs);
    this.#end(aborted('lease-lost', `The lease was not renewed for ${timeout}, so the hosts undid the fault`));
  }

  /** The tombstone goes first, and the reason is stored whether or not that worked. The first reason stays. */
  #end(cut?: Outcome, store: () => Promise<unknown> = () => this.#storeCut(cut)): 0 {
    this.#leaving.abort();
    this.#ending ??= attempt(this.#s, 'stop the lease', () => stopLease(this.#s, this.#lease.key, cut)).then(
      async () => {
        await store();
      },
    );
    // `until` awaits it once the loops have left; until then a failure must not count as unhandled.
    this.#ending.catch(() => {});
    return 0;
  }

  #storeCut(cut?: Outcome): Promise<StepRecord> {
    const now = this.#s.clock.now();
    return updateStep(this.#s, this.#held.run.id, this.#held.step.index, (step) => {
      step.stoppedAt ??= now;
      step.cut ??= cut;
      if (cut?.verdict === 'failed') step.detectedAt ??= now;
    });
  }
}
