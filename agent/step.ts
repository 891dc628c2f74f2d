import { Refusal } from '../shared/faults/fault.ts';
import { hasAffectedAnything } from '../shared/protocol/exposure.ts';
import type { AgentPlan } from '../shared/protocol/plan.ts';
import { MINUTE } from '../shared/units/duration.ts';
import { ActiveFault } from './active-fault.ts';
import { startBackstop } from './backstop.ts';
import { capabilities } from './capabilities.ts';
import { Ending, pause, type Reason } from './ending.ts';
import { errorText } from './files.ts';
import { Guards } from './guards.ts';
import { takeHost } from './host-state.ts';
import type { Journal } from './journal.ts';
import type { LeaseWatcher } from './lease.ts';
import { type ChosenFault, chooseFaults, chooseGuards, listOwnPorts, type Target } from './plan.ts';
import type { ProbeStatistics } from './probe-history.ts';
import { ProbePaths } from './probe-paths.ts';
import type { Reporter } from './reporter.ts';
import { ContainerScope } from './scope/container-scope.ts';
import { Snapshot } from './snapshot.ts';
import { Watchdog } from './watchdog.ts';

const PREPARE_LIMIT_MS = 30 * MINUTE;
const INJECT_LIMIT_MS = 2 * MINUTE;
const UNDO_PATIENCE_MS = MINUTE;
const RECONNECT_RECOVERY_MS = 10_000;
/** The tombstone codes after which the verdict depends on whether the fault affected anything. */
const BREACH_CODES = ['breach', 'guard-tripped'];
const REVERTED = 'A revert on the host ended the step';

export interface StepParts {
  plan: AgentPlan;
  target: Target;
  journal: Journal;
  lease: LeaseWatcher;
  reporter: Reporter;
}

/** One step on one host or container: set up, wait for a live lease, inject, hold, undo, and watch the recovery. */
export class Step {
  readonly #parts: StepParts;
  readonly #ending = new Ending();
  readonly #snapshot = new Snapshot();
  readonly #faults: ActiveFault[] = [];
  #guards = new Guards([]);
  readonly #probePaths = new ProbePaths();
  #watchdog: Watchdog | undefined;
  readonly #released = Promise.withResolvers<void>();
  #scope: ContainerScope | undefined;
  #ready = false;
  /** Set before the first change to the host. */
  #hasChangedHost = false;
  #refusal: Refusal | undefined;
  #injected: { at: number; monotonic: number } | undefined;
  #reportInjection: (() => void) | undefined;

  constructor(parts: StepParts) {
    this.#parts = parts;
  }

  async run(): Promise<void> {
    const { journal, reporter } = this.#parts;
    this.#watchForTheEnd();
    this.#prepareAndHold().catch((error) => {
      if (this.#injected) this.#ending.end('error', `The injection failed: ${errorText(error)}`);
      else this.#refuse(error instanceof Refusal ? error : new Refusal('setup-failed', errorText(error)));
    });
    let reason = await this.#ending.reached;
    const probeStatistics = this.#guards.getStatistics();
    if (this.#needsFinalSample(reason)) await Promise.all(this.#faults.map((fault) => fault.takeFinalSample()));

    // What a revert has undone looks to the fault as if it had vanished.
    if (reason.cause !== 'guard' && journal.isClosed()) reason = { cause: 'stopped', detail: REVERTED };
    this.#scope?.look();
    const undoing = this.#watchdog ? journal.undo() : Promise.resolve([]);
    this.#watchdog?.awaitUndo(UNDO_PATIENCE_MS);
    if (reason.cause === 'guard') reporter.stopEveryHost();
    this.#reportInjection?.();
    const undone = await undoing;
    const undoneAt = performance.now();
    const left = undone.length > 0 || !this.#hasChangedHost ? undone : await this.#snapshot.differences();
    if (left.length > undone.length) journal.recordDifferences(left);
    this.#watchdog?.dismiss(undone.length === 0 ? 'clean' : 'dirty');
    this.#scope?.holds.close();
    this.#released.resolve();

    if (this.#refusal) reporter.send({ phase: 'refused', code: this.#refusal.code, reason: this.#refusal.message });
    else this.#reportEnd(reason, left, undoneAt, probeStatistics);
    if (this.#injected) await this.#recover(undoneAt);
    this.#guards.stop();
  }

  /** Only a breach under a fault that has affected nothing so far makes the undo wait for a measurement. */
  #needsFinalSample({ cause, detail }: Reason): boolean {
    const isBreach = cause === 'guard' || (cause === 'stopped' && BREACH_CODES.includes(detail));
    const isMeasuredAsHarmless = ({ effect }: ActiveFault): boolean => !hasAffectedAnything(effect.exposure);
    return isBreach && !this.#parts.journal.isClosed() && this.#faults.every(isMeasuredAsHarmless);
  }

  #watchForTheEnd(): void {
    const { journal, lease } = this.#parts;
    const ending = this.#ending;
    lease.watch({
      polling: () => {
        if (journal.isClosed()) ending.end('stopped', REVERTED);
        if (this.#watchdog?.isFrozen()) ending.end('error', 'The watchdog was stopped');
        if (!ending.reason) this.#followContainer();
      },
      renewed: () => ending.reason ?? this.#watchdog?.vouch(lease.leftMs()),
      stopped: ({ code }) => ending.end('stopped', code),
      lost: (detail) => ending.end('lease-lost', detail),
      clockIsOff: (complaint) => this.#fail(new Refusal('clock-drift', complaint)),
    });
    process.setMaxListeners(0);
    process.on('uncaughtException', (error) => ending.end('error', `The agent failed: ${errorText(error)}`));
    for (const signal of ['SIGTERM', 'SIGINT', 'SIGHUP']) {
      process.once(signal, () => ending.end('error', `The agent got ${signal}`));
    }
  }

  #followContainer(): void {
    if (!this.#scope?.look()) return;
    const lost = this.#faults.find(({ info }) => !this.#scope?.stillCarries(info));
    if (!this.#injected) this.#refuse(new Refusal('no-match', 'The container ended before the injection.'));
    else if (lost) this.#ending.end('vanished', `${lost.effect.fault}: the container ended`);
    else for (const fault of this.#faults) void fault.sample();
  }

  /** A refusal, unless it is too late for one. */
  #fail(refusal: Refusal): void {
    if (this.#injected) this.#ending.end('error', refusal.message);
    else this.#refuse(refusal);
  }

  #refuse(refusal: Refusal): void {
    if (this.#ending.reason) return;
    this.#refusal = refusal;
    this.#ending.end('error', refusal.message);
  }

  async #guardTripped(detail: string): Promise<void> {
    const { lease } = this.#parts;
    if (this.#ending.reason) return;
    // Other hosts may have seen the lease go live a moment sooner, and then the trip is their fault's doing.
    if (this.#ready && lease.current.state === 'preparing') await lease.poll();
    if (this.#ready && lease.current.state !== 'preparing') this.#ending.end('guard', detail);
    else this.#refuse(new Refusal('guard-failing', `${detail}. That was before any injection.`));
  }

  async #prepareAndHold(): Promise<void> {
    const { lease, reporter } = this.#parts;
    const ending = this.#ending;
    const tooLong = setTimeout(() => ending.end('error', 'The lease never went live'), PREPARE_LIMIT_MS);
    await this.#prepare();
    if (ending.reason) return;
    this.#ready = true;
    reporter.send({ phase: 'ready', ...capabilities() });
    await ending.unlessEnded(lease.prepared);
    void reporter.sendHeartbeats(ending.signal);
    if (!ending.reason && this.#faults.some(({ info }) => info.reconnectsClients)) await this.#reconnectClients();
    await ending.unlessEnded(lease.live);
    clearTimeout(tooLong);
    if (!ending.reason) await this.#inject();
    if (!ending.reason) await this.#hold();
  }

  async #prepare(): Promise<void> {
    const { plan, target, journal, lease } = this.#parts;
    const [guards, chosen] = [await chooseGuards(plan, target), chooseFaults(plan, target)];
    let backstop: Promise<void> | undefined;
    if (chosen.length > 0) {
      await this.#takeTarget(chosen);
      const longestMs = PREPARE_LIMIT_MS + INJECT_LIMIT_MS + plan.durationMs + UNDO_PATIENCE_MS;
      backstop = startBackstop(journal.name, journal.store, longestMs);
    }
    this.#ending.signal.throwIfAborted();
    this.#guards = new Guards(guards);
    const holding = this.#guards.start((detail) => void this.#guardTripped(detail));
    const context = {
      journal,
      snapshot: this.#snapshot,
      stopped: this.#ending.signal,
      ownPorts: listOwnPorts(plan, target, guards),
      scope: this.#scope,
      sharers: target.sharers,
      targetId: target.id,
      leaseUrl: () => lease.current.links.lease,
    };
    for (const [position, fault] of chosen.entries()) {
      this.#faults.push(await ActiveFault.setUp(fault, position, context, this.#ending));
    }
    await this.#ending.unlessEnded(Promise.all([holding, backstop]));
    const traced = { address: target.address, namespaceFd: this.#scope?.networkNamespaceFd, faults: this.#faults };
    await this.#probePaths.trace(guards, plan.tracedRequest, traced, this.#ending.signal);
  }

  async #takeTarget(chosen: ChosenFault[]): Promise<void> {
    const { target, journal, lease, reporter } = this.#parts;
    if (target.scope) this.#scope = await ContainerScope.find(target.scope, journal, this.#ending.signal);
    for (const { fault } of chosen) this.#scope?.requireFit(fault);
    this.#ending.signal.throwIfAborted();
    const onDeath = (): void => this.#ending.end('error', 'The watchdog died');
    this.#watchdog = new Watchdog(journal.store, lease.leftMs(), PREPARE_LIMIT_MS + INJECT_LIMIT_MS, onDeath);
    await Promise.all([takeHost(journal, this.#released.promise, this.#scope?.pod), this.#watchdog.armed()]);
    const scope = this.#scope;
    scope?.holdNetwork();
    if (scope) reporter.reword = (text) => scope.holds.inItsWords(text);
  }

  /** Runs `change` under the journal's lock, unless the step has ended. */
  async #changeHost(change: () => Promise<void>): Promise<void> {
    const { journal, lease } = this.#parts;
    const ending = this.#ending;
    const changeUnlessEnded = async (): Promise<void> => {
      // After a freeze, this can run before the timer that would have said so.
      if (lease.leftMs() <= 0) ending.end('lease-lost', 'The lease lapsed before the injection');
      this.#followContainer();
      if (ending.reason) return;
      this.#hasChangedHost = true;
      await change();
    };
    const tooLong = setTimeout(() => ending.end('error', 'The injection took too long'), INJECT_LIMIT_MS);
    if (this.#faults.length === 0) await changeUnlessEnded();
    else if (!(await journal.whileOpen(changeUnlessEnded))) ending.end('stopped', REVERTED);
    clearTimeout(tooLong);
  }

  /** Requests that fail because their connection was closed must not count against the fault. */
  async #reconnectClients(): Promise<void> {
    const ending = this.#ending;
    let connectionCount = 0;
    const failure = await this.#guards.suspendTrips(async () => {
      await this.#changeHost(async () => {
        for (const fault of this.#faults) connectionCount += await fault.reconnectClients();
      });
      return connectionCount > 0 ? this.#guards.waitUntilHealthy(RECONNECT_RECOVERY_MS, ending.signal) : undefined;
    });
    if (failure) ending.end('guard', `After clients were made to reconnect, and before the fault, ${failure}`);
    if (!ending.reason) this.#parts.reporter.send({ phase: 'reconnected', connectionCount });
  }

  async #inject(): Promise<void> {
    const { reporter } = this.#parts;
    await this.#changeHost(async () => {
      this.#injected = { at: Date.now(), monotonic: performance.now() };
      for (const fault of this.#faults) await fault.inject();
      this.#guards.beginCounting();
    });
    if (this.#ending.reason) return;
    this.#reportInjection = () => {
      this.#reportInjection = undefined;
      reporter.send({ phase: 'injected', effects: this.#faults.map((fault) => fault.getFinalEffect()) });
    };
    void Promise.all(this.#faults.map((fault) => fault.firstProof())).then(() => this.#reportInjection?.());
  }

  /** Each fault is undone when its own time is up, the last one with the step. */
  async #hold(): Promise<void> {
    const { plan, journal } = this.#parts;
    this.#watchdog?.setDeadline(Math.max(...this.#faults.map(({ longestMs }) => longestMs)));
    if (this.#faults.length === 0) await pause(plan.durationMs, this.#ending.signal);
    let running = this.#faults.length;
    const holds = this.#faults.map(async (fault, position) => {
      await fault.runItsTime();
      if (--running === 0 || this.#ending.reason) return;
      const left = await journal.undo(position);
      if (left.length > 0) this.#ending.end('error', `The undo left ${left.join('; ')}`);
    });
    await Promise.all(holds);
    this.#ending.end('duration', '');
  }

  #reportEnd(reason: Reason, left: string[], undoneAt: number, probeStatistics: ProbeStatistics[]): void {
    const observations = this.#probePaths.finish(probeStatistics, this.#parts.target.guards);
    const injected = this.#injected;
    const exposureMs = injected ? Math.round(undoneAt - injected.monotonic) : 0;
    const effects = injected ? this.#faults.map((fault) => fault.getFinalEffect()) : [];
    const facts = { injectedAt: injected?.at, exposureMs, effects, left, targetGone: this.#scope?.hasEnded };
    this.#parts.reporter.send({ phase: 'ended', ...reason, ...facts, ...observations });
  }

  async #recover(undoneAt: number): Promise<void> {
    const { plan, lease, reporter } = this.#parts;
    for (let gapMs = 20; lease.tombstone?.awaitRecovery !== false; gapMs = Math.min(500, gapMs * 1.3)) {
      const down = await Promise.all(this.#faults.map((fault) => fault.stillDown()));
      // A pod that was replaced under the fault never comes back, so the service's checks decide.
      const isReplaced = this.#ending.reason?.cause === 'vanished' && this.#scope?.isPodGone();
      const detail = isReplaced ? '' : [this.#guards.failing(undoneAt), ...down].filter(Boolean).join('; ');
      const afterMs = Math.round(performance.now() - undoneAt);
      if (!detail || afterMs >= plan.recoverWithinMs) {
        return reporter.send({ phase: 'recovered', recovered: !detail, afterMs, detail });
      }
      await pause(Math.min(gapMs, plan.recoverWithinMs - afterMs));
    }
  }
}
