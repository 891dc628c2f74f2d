import { markPending } from '../exposure.ts';
import type { Measurement } from '../fault.ts';
import type { Host, HostProcess } from '../host.ts';
import { countProcesses, listProgramNames } from './match.ts';

/** Tracks processes that a fault is about to end. Create it before they are signalled, while they have their ports. */
export class ExitTracker {
  readonly #host: Host;
  readonly #targets: HostProcess[];
  readonly #portsByPid: Map<number, number[]>;
  #ended: HostProcess[] = [];

  constructor(host: Host, targets: HostProcess[]) {
    this.#host = host;
    this.#targets = targets;
    this.#portsByPid = host.ports(targets, ['tcp']);
  }

  /** `remedy` follows the number of processes that are still running. */
  measure(remedy: string): Required<Pick<Measurement, 'exposure' | 'processes'>> {
    this.#ended = this.#targets.filter((target) => !this.#host.status(target));
    const [affected, eligible] = [this.#ended.length, this.#targets.length];
    const message = affected < eligible ? `${countProcesses(eligible - affected)} did not exit. ${remedy}` : undefined;
    return {
      // A server that shuts down gracefully refuses clients before it exits.
      exposure: markPending({ affected, eligible, unit: 'processes', remedy: message }, eligible),
      processes: listProgramNames(this.#ended),
    };
  }

  /** The TCP ports of the processes that had exited at the last `measure`. */
  listPorts(): number[] {
    return this.#ended.flatMap(({ pid }) => this.#portsByPid.get(pid) ?? []);
  }
}
