import { defaultPolicy } from '../../shared/policy/defaults.ts';
import { seededRandom, VirtualClock } from '../support/memory/clock.ts';
import { memoryServices } from '../support/memory/services.ts';
import { execute } from './machine.ts';

const CALM = { crash: 0, stall: 0, throttle: 0, lostAnswer: 0, twice: 0, lateCommand: 0, handOverMs: 840_000 };

/** One seed's AWS account: the ports in memory, and how badly they behave. */
export class World {
  violations = [];
  counts = {};
  executions = new Map();
  outages = new Map();
  revertsTried = new Set();
  /** Called just before each remote call takes effect. */
  before = () => {};

  constructor(seed) {
    const dice = seededRandom(seed);
    this.chance = (probability) => probability > 0 && dice.fraction() < probability;
    this.between = (low, high) => Math.floor(low + dice.fraction() * (high - low + 1));
    this.pick = (options) => options[this.between(0, options.length - 1)];

    const limits = { ...defaultPolicy('staging').limits, servicePercent: 50, fleetPercent: this.pick([40, 100]) };
    this.services = memoryServices({
      hosts: 0,
      seed,
      policy: { limits },
      clock: new VirtualClock(undefined, { manual: true }),
    });
    const { fleet } = this.services;
    for (const app of ['orders', 'orders', 'orders', 'orders', 'pay', 'pay', 'pay', 'pay']) fleet.add({ app });
    fleet.add({ app: 'orders', squall: 'observe' });
    fleet.add({ app: 'pay', squall: undefined });
    fleet.deliveryMs = () =>
      this.chance(this.weather.lateCommand) ? this.pick([3000, 9000, 30_000, Infinity]) : this.between(20, 900);
    this.services.executions = {
      start: async (runId, purpose) => this.#start(runId, purpose ? `${runId}-${purpose}` : runId),
      state: async (runId) => this.executions.get(runId)?.state ?? 'missing',
    };

    // Each seed has only some kinds of trouble, so that the rarer ones are not drowned out.
    const sometimes = (...levels) => this.pick([0, 0, ...levels]);
    this.weather = {
      crash: sometimes(0.002, 0.01),
      stall: sometimes(0.001, 0.005),
      throttle: sometimes(0.005, 0.03),
      lostAnswer: sometimes(0.005, 0.02),
      twice: sometimes(0.1, 0.5),
      lateCommand: sometimes(0.1, 0.4),
      handOverMs: this.pick([840_000, 3000]),
    };
    const { crash, stall, throttle, lostAnswer } = this.weather;
    this.reliable = crash + stall + throttle + lostAnswer === 0;
  }

  get hosts() {
    return [...this.services.fleet.hosts.values()];
  }

  /** Whether the storm is over and no execution runs. */
  get quiet() {
    return this.weather === CALM && [...this.executions.values()].every(({ state }) => state === 'ended');
  }

  isDown(service) {
    return (this.outages.get(service) ?? 0) > this.services.clock.now();
  }

  count(what) {
    this.counts[what] = (this.counts[what] ?? 0) + 1;
  }

  violate(message) {
    this.violations.push(message);
  }

  /** What `work` throws is an invocation that failed, which the system must survive. */
  async later(ms, work) {
    await this.services.clock.sleep(ms);
    await Promise.resolve(work()).catch(() => {});
  }

  heal() {
    this.weather = CALM;
    this.outages.clear();
    for (const host of this.hosts) {
      Object.assign(host, { cutOff: false, undoFails: undefined, hasLostJournal: false });
      if (host.instance.state === 'stopped' && !host.stoppedBy) host.instance.state = 'running';
    }
  }

  #start(runId, name) {
    if (this.executions.has(name)) return;
    const execution = { runId, state: 'running' };
    this.executions.set(name, execution);
    execute(this, execution).catch((error) => this.violate(error.stack));
  }
}
