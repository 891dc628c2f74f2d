import type { z } from 'zod';
import type { Exposure, ProbePath } from '../protocol/exposure.ts';
import type { ProbeConnection } from '../protocol/probes.ts';
import type { ApiFault } from './api.ts';
import type { Host } from './host.ts';

/** What every fault declares. Validation, help, JSON Schema and the reference page all derive from it. */
export interface FaultInfo<Args = unknown> {
  type: string;
  family:
    | 'none'
    | 'network'
    | 'resources'
    | 'process'
    | 'files'
    | 'http'
    | 'traffic'
    | 'jvm'
    | 'database'
    | 'container'
    | 'ec2'
    | 'kubernetes';
  summary: string;
  /** A strict object of what users type under `args`, less `duration`. Each field has a description. */
  args: z.ZodType<Args>;
  /** From 0, harmless, to 10. The kill switch reverts the highest first. */
  disruption: number;
  /** Used when a template gives no `duration`. Without it, `duration` is required. */
  defaultDurationMs?: number;
  /** What the fault takes over on a host. Two faults of one step cannot share an entry. */
  claims: string[];
  /** Set it when the prepared fault has `reconnectClients`. */
  reconnectsClients?: boolean;
}

/** The fault cannot run here, and nothing was changed. The message names the thing, the value and the remedy. */
export class Refusal extends Error {
  /** Stable, such as `missing-tool`, `no-match` or `unsupported`. */
  readonly code: string;

  constructor(code: string, reason: string) {
    super(reason);
    this.code = code;
  }
}

/** The effect from injection until now. */
export interface Measurement {
  /** Whether the mechanism acted at all, even if only on a probe. `exposure` decides whether that was enough. */
  proven: boolean;
  measured: string;
  exposure: Exposure;
  /** The distinct program names of the affected processes, where the fault can identify them. */
  processes?: string[];
  /** Only for a fault that reads each request, and so recognises guard probes by their User-Agent. */
  probePath?: ProbePath;
  /** The same for generated requests. */
  trafficPath?: ProbePath;
  /** For a fault that stops processes: whether anything has been sent to them. */
  hasWaitingCallers?: boolean;
  /** Why the fault has gone away by itself, if it has. That ends the step. */
  vanished?: string;
}

/** A fault that is set up on one host. It has no undo method: the undo is what `inject` journals. */
export interface PreparedFault {
  /** What was asked, in the words that `measured` will use. */
  asked: string;
  /**
   * For a mechanism that cannot reach open connections. It may change the host as `inject` does, and must harm no
   * request. Returns the number of connections that it closed. `inject` follows once the checks hold again.
   */
  reconnectClients?(): Promise<number>;
  inject(): Promise<void>;
  /** Called right after `inject`, then less and less often, down to every 5 s. It measures and does not wait. */
  verify(): Promise<Measurement>;
  /**
   * `through` when every request on this connection is subject to the fault, even a health check. `around` when the
   * fault acts only on clients of other ports of this target. `partial` as `through`, but the fault also affects the
   * service's own calls. Undefined when that depends on what the request does.
   */
  classifyProbe?(connection: ProbeConnection): ProbePath | undefined;
  /** Gets up to 5 s before the undo, and only when the fault has run its whole time. */
  drain?(): Promise<void>;
  /** Asked repeatedly after the undo: what the fault took down and is not back yet. */
  stillDown?(): Promise<string | undefined>;
}

export interface HostFault<Args = unknown> extends FaultInfo<Args> {
  via: 'host';
  /** Programs that must be on the host. An inner list offers alternatives. */
  tools: (string | string[])[];
  /** Set it when the fault makes sense only on a whole machine, or only in a container or pod. */
  only?: 'machine' | 'container';
  /** Set it when the fault works on one processor only, as `uname -m` names it. */
  processor?: 'x86_64';
  /** Changes nothing. Checks the kernel and the target, takes snapshots, and may throw `Refusal`. */
  setup(host: Host, args: Args, durationMs: number): Promise<PreparedFault>;
}

export type Fault = HostFault | ApiFault;

/** Infers the type of `setup`'s arguments from their schema. */
export function hostFault<Args>(fault: Omit<HostFault<Args>, 'via'>): HostFault<Args> {
  return { ...fault, via: 'host' };
}
