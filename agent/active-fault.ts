import type { FaultInfo, Measurement, PreparedFault } from '../shared/faults/fault.ts';
import { hasAffectedAnything, MAX_REPORTED_PROCESSES, type ProbePath } from '../shared/protocol/exposure.ts';
import type { ProbeConnection } from '../shared/protocol/probes.ts';
import type { Effect } from '../shared/protocol/report.ts';
import { type Ending, pause } from './ending.ts';
import { errorText } from './files.ts';
import { localHost, type StepContext } from './local-host.ts';
import type { ChosenFault } from './plan.ts';
import { containerHost } from './scope/container-host.ts';

const FIRST_SAMPLE_GAP_MS = 20;
const LONGEST_SAMPLE_GAP_MS = 5000;
/** After this long the `injected` report goes out, proven or not. */
const FIRST_PROOF_MS = 2000;
const LAST_SAMPLE_MS = 300;
const DRAIN_MS = 5000;

/** One fault of a step, from setup to the end of its time. It is sampled all along, so that no undo waits for a measurement. */
export class ActiveFault {
  effect: Effect;
  readonly info: FaultInfo;
  readonly #prepared: PreparedFault;
  readonly #durationMs: number;
  readonly #ending: Ending;
  readonly #proof = Promise.withResolvers<void>();
  #injectedAt = 0;
  #over = false;
  /** Whether `effect` covers the fault until its end. */
  #isFinal = false;

  private constructor({ fault, durationMs }: ChosenFault, prepared: PreparedFault, ending: Ending) {
    this.info = fault;
    this.#prepared = prepared;
    this.#durationMs = durationMs;
    this.#ending = ending;
    this.effect = { fault: fault.type, proven: false, asked: prepared.asked, measured: 'nothing yet' };
  }

  static async setUp(chosen: ChosenFault, position: number, step: StepContext, ending: Ending): Promise<ActiveFault> {
    let active: ActiveFault | undefined;
    const onNode = localHost(step, position, () => void active?.sample());
    const host = step.scope ? containerHost(onNode, step.scope, step.sharers) : onNode;
    active = new ActiveFault(chosen, await chosen.fault.setup(host, chosen.args, chosen.durationMs), ending);
    return active;
  }

  /** The longest that `runItsTime` can take from injection. */
  get longestMs(): number {
    return this.#durationMs + LAST_SAMPLE_MS + (this.#prepared.drain ? DRAIN_MS : 0);
  }

  async reconnectClients(): Promise<number> {
    return (await this.#prepared.reconnectClients?.()) ?? 0;
  }

  async inject(): Promise<void> {
    await this.#prepared.inject();
    this.#injectedAt = performance.now();
    void this.#keepSampling();
  }

  firstProof(): Promise<void> {
    return Promise.race([this.#proof.promise, pause(FIRST_PROOF_MS)]);
  }

  async runItsTime(): Promise<void> {
    await pause(this.#injectedAt + this.#durationMs - performance.now(), this.#ending.signal);
    if (this.#isLive()) await this.takeFinalSample();
    this.#over = true;
    if (!this.#ending.reason) await Promise.race([this.#prepared.drain?.().catch(() => {}), pause(DRAIN_MS)]);
  }

  /** Call it before the undo, which removes the fault's counters. It waits at most LAST_SAMPLE_MS. */
  async takeFinalSample(): Promise<void> {
    if (this.#injectedAt === 0 || this.#isFinal) return;
    const sample = await Promise.race([this.#prepared.verify().catch(() => {}), pause(LAST_SAMPLE_MS)]);
    if (!sample) return;
    this.#record(sample);
    this.#isFinal = true;
  }

  /** Without a final sample, a count of zero does not show that nothing was affected. */
  getFinalEffect(): Effect {
    const { exposure, ...effect } = this.effect;
    return this.#isFinal || hasAffectedAnything(exposure) ? this.effect : effect;
  }

  classifyProbe(connection: ProbeConnection): ProbePath | undefined {
    return this.#prepared.classifyProbe?.(connection);
  }

  async stillDown(): Promise<string | undefined> {
    return this.#injectedAt ? this.#prepared.stillDown?.().catch(errorText) : undefined;
  }

  #isLive(): boolean {
    return this.#injectedAt > 0 && !this.#over && !this.#ending.reason;
  }

  async #keepSampling(): Promise<void> {
    for (let gapMs = FIRST_SAMPLE_GAP_MS; this.#isLive(); gapMs = Math.min(LONGEST_SAMPLE_GAP_MS, gapMs * 1.6)) {
      await this.sample();
      await pause(gapMs, this.#ending.signal);
    }
  }

  async sample(): Promise<void> {
    if (!this.#isLive()) return;
    const sample = await this.#prepared.verify().catch(errorText);
    if (!this.#isLive()) return;
    if (typeof sample === 'string') {
      if (!this.effect.proven) this.effect = { ...this.effect, measured: `could not be measured: ${sample}` };
      return;
    }
    this.#record(sample);
  }

  #record({ vanished, processes, ...measurement }: Measurement): void {
    this.effect = { ...this.effect, ...measurement, processes: processes?.slice(0, MAX_REPORTED_PROCESSES) };
    if (measurement.proven) this.#proof.resolve();
    if (vanished) this.#ending.end('vanished', `${this.effect.fault}: ${vanished}`);
  }
}
