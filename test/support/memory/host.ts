import { GUARD_TOMBSTONE, leaseKey } from '../../../shared/protocol/lease.ts';
import { HEARTBEAT_INTERVAL_MS, reportKey } from '../../../shared/protocol/report.ts';

const POLL_MS = 500;

/** A model of the agent, its watchdog and the revert document. test/agent holds the real ones to the same protocol. */
export class MemoryHost {
  /** Faults on the host now, by `run/step`. It does not defend itself against a second run: the locks must. */
  faults = new Map();
  /** Every injection: `{ runId, step, from, to, plan }`. */
  history = [];
  cutOff = false;
  boots = 1;
  refusal = undefined;
  effectProven = true;
  exposure = { affected: 100, eligible: 100, unit: 'requests' };
  /** Merged into what each guard is reported to have seen. */
  guardObservation = {};
  /** For a fault that makes clients reconnect. */
  openConnectionCount = 0;
  /** The revert document then finds no record of the step. */
  hasLostJournal = false;
  recovers = true;
  /** `ordinary` makes every undo fail but a forced one; `always` makes that fail too. */
  undoFails = undefined;
  guardHolds = () => true;
  setupMs = 50;
  onInject = () => {};
  #seen = new Set();
  #reverted = new Set();
  #reconnected = new Set();
  #life = 0;

  constructor(clock, leases, instance) {
    Object.assign(this, { clock, leases, instance });
  }

  get reachable() {
    return this.instance.state === 'running' && !this.cutOff;
  }

  launch(plan) {
    const key = `${plan.runId}/${plan.step}`;
    if (this.#seen.has(key)) return 'squall started -';
    if (this.#reverted.has(key) || this.clock.now() > plan.notAfter) return 'squall refused too-late the run is over';
    this.#seen.add(key);
    this.#agent(plan, key, this.#life);
    return 'squall started -';
  }

  revert({ runId, step, force }) {
    const key = `${runId}/${step}`;
    this.#reverted.add(key);
    if (!this.history.some((fault) => fault.key === key)) {
      // The interception for a reconnection is in the journal too.
      return this.#reconnected.has(key) ? 'squall clean revert' : 'squall untouched -';
    }
    if (this.hasLostJournal) {
      // The real document also looks for traces. The worst case is that only the host's report contradicts it.
      const hasReported = this.leases.objects.has(reportKey(runId, step, this.instance.id, 'injected'));
      return hasReported ? 'squall untouched -' : 'squall dirty - traces of a fault with no journal';
    }
    return this.#undo(key, force) ? 'squall clean revert' : 'squall dirty - a rule is still there';
  }

  /** The watchdog undoes, and nobody reports. */
  killAgent() {
    this.#life++;
    for (const key of this.faults.keys()) this.#undo(key, false);
  }

  /** Nothing undoes the fault until a revert arrives. */
  killAgentAndWatchdog() {
    this.#life++;
    for (const fault of this.faults.values()) fault.orphanedAt ??= this.clock.now();
  }

  powerOff(state) {
    this.#life++;
    this.instance.state = state;
    for (const key of this.faults.keys()) this.#undo(key, state === 'terminated' ? 'gone' : false);
  }

  async changePower(through, to) {
    if (this.instance.state === 'terminated') return;
    this.powerOff(through);
    await this.clock.sleep(3000);
    if (this.instance.state === through) this.instance.state = to;
  }

  async reboot() {
    await this.clock.sleep(1000);
    this.cutOff = true;
    await this.clock.sleep(8000);
    Object.assign(this, { cutOff: false, boots: this.boots + 1 });
  }

  #undo(key, force) {
    const fault = this.faults.get(key);
    if (!fault) return true;
    fault.stuck = force !== 'gone' && (this.undoFails === 'always' || Boolean(this.undoFails && !force));
    if (fault.stuck) return false;
    fault.to = this.clock.now();
    return this.faults.delete(key);
  }

  async #agent(plan, key, life) {
    const { clock } = this;
    const duty = plan.hosts[this.instance.id];
    const report = (phase, fields) => {
      if (!this.reachable || life !== this.#life) return;
      const body = JSON.stringify({ format: 1, at: clock.now(), phase, ...fields });
      this.leases.put(reportKey(plan.runId, plan.step, this.instance.id, phase), body);
    };
    const guardsHold = () => duty.guards.length === 0 || this.guardHolds();
    let lease = null;
    let freshAt = clock.now();
    const poll = () => {
      const body = this.cutOff ? undefined : this.leases.objects.get(leaseKey(plan.runId, plan.step))?.body;
      const read = body && JSON.parse(body);
      if (read && read.counter !== lease?.counter) freshAt = lease ? clock.now() : (read.writtenAt ?? freshAt);
      lease = read || lease;
      if (lease?.state === 'stopped') return 'stopped';
      return clock.now() - freshAt > plan.leaseTimeoutMs ? 'lease-lost' : undefined;
    };

    await clock.sleep(this.setupMs);
    if (this.refusal) return report('refused', this.refusal);
    if (!guardsHold()) return report('refused', { code: 'guard-failing', reason: 'a guard already fails' });
    report('ready', { agentVersion: 'memory' });
    let cause = poll();
    let heartbeatAt = clock.now();
    const sendHeartbeat = () => {
      if (clock.now() - heartbeatAt < HEARTBEAT_INTERVAL_MS) return;
      heartbeatAt = clock.now();
      report('heartbeat', {});
    };
    while (!cause && lease?.state !== 'live' && life === this.#life) {
      if (lease?.state === 'reconnecting' && !this.#reconnected.has(key)) {
        this.#reconnected.add(key);
        this.reconnectedAt = clock.now();
        report('reconnected', { connectionCount: this.openConnectionCount });
      }
      if (this.#reconnected.has(key)) sendHeartbeat();
      await clock.sleep(POLL_MS / 2);
      cause = poll();
    }
    // The gap in which a tombstone can land between the last look at the lease and the change.
    await clock.sleep(this.setupMs);
    if (life !== this.#life) return;
    cause ??= this.#reverted.has(key) ? 'stopped' : undefined;
    if (cause) return report('ended', { cause, detail: '', exposureMs: 0, effects: [], left: [] });

    const from = clock.now();
    const faults = duty.faulted ? plan.faults : [];
    const { exposure } = this;
    const effects = faults.map(({ type }) => ({
      fault: type,
      proven: this.effectProven,
      asked: 'on',
      measured: 'on',
      exposure,
    }));
    if (faults.length > 0) {
      const fault = { key, runId: plan.runId, step: plan.step, from, plan, proven: effects[0].proven, exposure };
      this.faults.set(key, fault);
      this.history.push(fault);
      this.onInject(fault);
    }
    report('injected', { effects });
    heartbeatAt = clock.now();
    while (!cause) {
      await clock.sleep(Math.min(POLL_MS, from + plan.durationMs - clock.now()));
      if (life !== this.#life) return;
      sendHeartbeat();
      cause = poll() ?? (guardsHold() ? undefined : 'guard');
      cause ??= faults.length > 0 && !this.faults.has(key) ? 'vanished' : undefined;
      cause ??= clock.now() >= from + plan.durationMs ? 'duration' : undefined;
    }
    const left = this.#undo(key, false) ? [] : ['a rule is still there'];
    if (cause === 'guard' && this.reachable) this.leases.put(leaseKey(plan.runId, plan.step), GUARD_TOMBSTONE);
    const detail = cause === 'guard' ? 'the guard failed twice' : '';
    const guards = duty.guards.map((index) => {
      const { everyMs, failures } = plan.guards[index];
      const failedCount = cause === 'guard' ? failures : 0;
      const probeCount = failedCount || Math.floor((clock.now() - from) / everyMs);
      const timing = {
        streakCount: Math.sign(failedCount),
        slowCount: 0,
        stalledCount: 0,
        maxDelayMs: 200,
        maxLatencyMs: 5,
        longestPendingMs: 0,
        isLatencyRaised: false,
      };
      return {
        index,
        probeCount,
        failedCount,
        ...timing,
        paths: faults.map(() => 'through'),
        ...this.guardObservation,
      };
    });
    for (const fault of this.history.filter((entry) => entry.key === key)) fault.guards = guards;
    report('ended', { cause, detail, injectedAt: from, exposureMs: clock.now() - from, effects, guards, left });
    const afterMs = this.recovers ? 200 : plan.recoverWithinMs;
    await clock.sleep(afterMs);
    report('recovered', { recovered: this.recovers, afterMs, detail: this.recovers ? '' : 'port 8080 stays shut' });
  }
}
