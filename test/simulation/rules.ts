import { recordKey } from '../../shared/audit/store.ts';
import { leaseKey } from '../../shared/protocol/lease.ts';
import { KILL_SWITCH } from '../../shared/run/kill-state.ts';
import { OPEN_RUNS, runKey, stepKey } from '../../shared/run/records.ts';
import { shareOf } from '../../shared/targets/sample.ts';

/** A host sees a tombstone at its next poll, and may be in the middle of injecting when it lands. */
const REACTION_MS = 700;
/** A renewal that was already past its checks can stall and land late, but only inside the lease's time-out. */
const STOP_WITHIN_MS = 2 * 8000 + 2000 + REACTION_MS;
const LIVE = { partition: 'live', sort: 'live' };
const isTombstone = (body) => body.includes('"stopped"');

/** The rules that always hold. They look at the hosts and the stores directly, never through the use cases. */
export class Rules {
  #tombstones = new Map();
  #killed = undefined;
  #runs = new Map();

  constructor(world) {
    this.world = world;
    this.s = world.services;
    for (const host of world.hosts) host.onInject = (fault) => this.#atInjection(host, fault);
    world.before = (port, method, args) => this.#beforeCall(port, method, args);
  }

  #expect(holds, rule, message) {
    if (!holds) this.world.violate(`rule ${rule}: ${message}`);
  }

  #audit(runId) {
    const { partition } = recordKey({ chain: `run:${runId}`, sequence: 0 });
    return [...(this.s.table.partitions.get(partition)?.values() ?? [])].map(({ json }) => JSON.parse(json));
  }

  #lockHolder(host) {
    return this.s.table.peek({ partition: 'locks', sort: host.instance.id })?.value.runId;
  }

  #faults() {
    return this.world.hosts.flatMap((host) => [...host.faults.values()].map((fault) => ({ ...fault, host })));
  }

  #beforeCall(port, method, [key, value, options]) {
    if (port === 'disruptor' && method === 'stop') this.#atStop(this.s.fleet.hosts.get(key));
    if (port === 'restorer' && method === 'start') this.s.fleet.hosts.get(key).stoppedBy = undefined;
    if (port === 'table' && method === 'delete' && key.partition === 'locks') this.#atUnlock(key, value);
    if (port === 'leases' && method === 'put') this.#atLeaseWrite(key, value, options);
    if (port !== 'table' || method !== 'put') return;
    if (options?.expect !== undefined && options.expect !== (this.s.table.peek(key)?.revision ?? null)) return;
    if (key.sort.startsWith('step#')) this.#atStepWrite(key.partition.slice('run#'.length), value);
    if (key.sort !== 'head' || !key.partition.startsWith('run#')) return;
    const before = this.#runs.get(value.id);
    this.#runs.set(value.id, { ...value, stopStoredAt: before?.stopStoredAt ?? (value.stop && this.s.clock.now()) });
    if (before?.result) this.#expect(before.result.code === value.result?.code, 8, `${value.id} changed its verdict`);
    if (value.result?.cleanup === 'confirmed') {
      this.#expect(
        !this.#faults().some(({ runId }) => runId === value.id),
        8,
        `${value.id} is "confirmed" with its fault still on`,
      );
    }
    if (value.result && !before?.result) this.#atVerdict(value);
  }

  #atStepWrite(runId, { index, hosts, settledAt }) {
    for (const [id, { cleanup }] of Object.entries(hosts)) {
      const wasInjected = this.s.fleet.hosts.get(id).history.some(({ key }) => key === `${runId}/${index}`);
      const isFinal = settledAt !== undefined && cleanup?.state === 'untouched';
      this.#expect(!(isFinal && wasInjected), 8, `${id} is "untouched" after an injection by ${runId}`);
    }
  }

  #atLeaseWrite(key, body, expectedEtag) {
    const stored = this.s.leases.objects.get(key);
    const lands = expectedEtag === undefined || expectedEtag === stored?.etag;
    const revives = lands && isTombstone(stored?.body ?? '') && !isTombstone(body);
    this.#expect(!revives, 3, `the lease ${key} came back from its tombstone`);
  }

  #atStop(host) {
    // EC2 refuses the call, so a late one changes nothing.
    if (host.instance.state === 'terminated') return;
    const runId = this.#lockHolder(host);
    const { step, result } = this.#runs.get(runId) ?? {};
    const undo = runId && this.s.table.peek(stepKey(runId, step))?.value.hosts[host.instance.id];
    this.#expect(undo?.api?.calledAt, 2, `${host.instance.id} was stopped with no lock or no stored undo`);
    this.#expect(!host.stoppedBy && !result, 3, `${host.instance.id} was stopped twice, or late`);
    this.#expect(
      !runId || this.#audit(runId).some(({ key }) => key === `injecting:${step}`),
      9,
      'a stop has no audit record',
    );
    host.stoppedBy = runId;
  }

  #atUnlock(key, revision) {
    const lock = this.s.table.peek(key);
    if (lock?.revision !== revision) return;
    const host = this.s.fleet.hosts.get(key.sort);
    const quarantined = this.s.table.peek(LIVE).value.quarantined[key.sort]?.runId === lock.value.runId;
    const down = host.stoppedBy && ['stopping', 'stopped'].includes(host.instance.state);
    this.#expect(!quarantined && !down, 8, `${key.sort} was unlocked before it was confirmed`);
  }

  #atInjection(host, { runId, step }) {
    const { id, tags } = host.instance;
    const run = this.s.table.peek(runKey(runId)).value;
    const others = this.#faults().filter((fault) => fault.runId !== runId && !fault.stuck);
    const ofService = (faults) => faults.filter((fault) => fault.host.instance.tags.app === tags.app);
    this.#expect(!run.result || run.result.cleanup === 'unconfirmed', 3, `${runId} injected after it was over`);
    this.#expect(host.faults.size === 1, 4, `${id} carries two faults`);
    this.#expect(this.#lockHolder(host) === runId, 4, `${runId} injected into ${id} without its lock`);
    const rival = ofService(others).find(
      (fault) => this.#runs.get(fault.runId).spec.id !== run.spec.id && !this.#runs.get(fault.runId).result,
    );
    this.#expect(!rival, 4, `two templates fault ${tags.app} at once`);
    this.#expect(tags.squall === 'inject' && run.spec.mode === 'inject', 5, `${id} was faulted without consent`);
    const most = shareOf(5, this.s.policy.limits.servicePercent);
    this.#expect(ofService(this.#faults()).length <= most, 6, `more than ${most} hosts of ${tags.app} are faulted`);
    this.#expect(
      this.#audit(runId).some(({ key }) => key === `injecting:${step}`),
      9,
      `${runId} injected with no audit record`,
    );
  }

  #atVerdict({ id, result, spec }) {
    const faults = this.world.hosts.flatMap((host) =>
      host.history.filter(({ runId }) => runId === id).map((fault) => ({ ...fault, host })),
    );
    const excused = this.world.revertsTried.has(id) || spec.steps[0][0].type === 'ec2-stop';
    this.#expect(result.cleanup === 'confirmed' || excused, 8, `${id} gave up on a host without trying a revert`);
    if (result.verdict === 'refused') this.#expect(faults.length === 0, 7, `${id} is "refused" but injected`);
    if (result.verdict !== 'passed' || spec.steps[0][0].type === 'ec2-stop') return;
    const bad = this.world.badMetric;
    const whole = ({ from, to, plan, host }) =>
      to - from >= 0.95 * plan.durationMs || host.instance.state === 'terminated';
    // A gap of up to two points is excused, as a publisher that slipped.
    const seenBad = ({ from, to }) =>
      bad && Math.min(to, bad.to) - Math.max(from, bad.from) > (bad.value ? 2 : 4) * spec.metrics[0].periodMs;
    this.#expect(faults.length > 0 && faults.every(whole), 7, `${id} passed without its whole fault`);
    this.#expect(
      faults.every(({ proven }) => proven),
      7,
      `${id} passed with no proven effect`,
    );
    const isExposed = ({ exposure }) => exposure.affected >= 5 && exposure.affected >= 0.9 * exposure.eligible;
    this.#expect(faults.every(isExposed), 7, `${id} passed without exposure`);
    if (spec.assertions.length > 0) {
      this.#expect(!faults.some(seenBad), 7, `${id} passed while its metric was bad or missing`);
      return;
    }
    for (const stepFaults of Map.groupBy(faults, ({ step }) => step).values()) {
      const guards = stepFaults.flatMap((fault) => fault.guards ?? []);
      const isObserved =
        guards.some(({ paths }) => paths[0] === 'through') && guards.some(({ probeCount }) => probeCount >= 2);
      this.#expect(isObserved, 7, `${id} passed without observation`);
    }
  }

  afterStep() {
    const now = this.s.clock.now();
    const revision = this.s.table.peek(KILL_SWITCH)?.revision;
    if (revision !== this.#killed?.revision) this.#killed = revision && { revision, at: now };
    for (const fault of this.#faults()) {
      const { runId, step, host } = fault;
      this.#expect(this.#lockHolder(host) === runId, 8, `${host.instance.id} is faulted by ${runId} but not locked`);
      // Only a revert can end an orphaned fault, and Run Command may be down for any length of time.
      if (fault.stuck || fault.orphanedAt !== undefined) continue;
      const key = leaseKey(runId, step);
      const stopped = isTombstone(this.s.leases.objects.get(key).body);
      if (stopped && !this.#tombstones.has(key)) this.#tombstones.set(key, now);
      if (stopped && !host.cutOff)
        this.#expect(now - this.#tombstones.get(key) <= REACTION_MS, 1, `${key} outlived its tombstone`);
      const stopAt = Math.min(this.#killed?.at ?? Infinity, this.#runs.get(runId).stopStoredAt ?? Infinity);
      this.#expect(
        now - stopAt <= (this.world.reliable ? 2 * REACTION_MS : STOP_WITHIN_MS) || host.cutOff,
        1,
        `${runId} went on after it was stopped`,
      );
    }
  }

  get settled() {
    const live = this.s.table.peek(LIVE)?.value ?? { runs: {}, quarantined: {} };
    const held = ['locks', OPEN_RUNS].map((partition) => this.s.table.partitions.get(partition)?.size ?? 0);
    return held.every((size) => size === 0) && Object.keys({ ...live.runs, ...live.quarantined }).length === 0;
  }

  atEnd() {
    this.#expect(this.settled, 8, 'a lock, a quarantine or an open run is left after everything healed');
    this.#expect(this.#faults().length === 0, 1, 'a fault is left after everything healed');
    const triggers = [...this.#runs.values()].map(({ spec, trigger }) => `${spec.id}/${trigger.key}`);
    this.#expect(new Set(triggers).size === triggers.length, 3, 'one trigger made two runs');
    for (const { id, phase, result, step } of this.#runs.values()) {
      const actions = this.#audit(id).map(({ action }) => action);
      const notices = this.s.outbox.notices.filter(({ runId }) => runId === id);
      this.#expect(phase === 'finished' && notices.length > 0, 8, `${id} never finished, or nobody was told`);
      this.#expect(actions.includes('triggered') && actions.includes('verdict'), 9, `${id} lacks audit records`);
      this.#expect(step < 0 || actions.includes('reverted'), 9, `${id} has no record of its revert`);
      if (actions.includes('cleanup-confirmed'))
        this.#expect(
          notices.some(({ page }) => page),
          8,
          `${id} was quarantined in silence`,
        );
      this.world.count(`${result?.verdict}`);
      if (actions.includes('cleanup-confirmed')) this.world.count('quarantine');
    }
  }
}
