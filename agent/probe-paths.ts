import { lookup } from 'node:dns/promises';
import type { ProbePath } from '../shared/protocol/exposure.ts';
import type { GuardObservation } from '../shared/protocol/guard-observation.ts';
import {
  isHealthCheckUrl,
  PROBE_USER_AGENT,
  type ProbeConnection,
  TRAFFIC_USER_AGENT,
} from '../shared/protocol/probes.ts';
import { type Endpoint, endpointOf } from '../shared/proxy/endpoint.ts';
import type { Guard } from '../shared/template/template.ts';
import type { RequestSpec } from '../shared/traffic/experiment/request-spec.ts';
import { pause } from './ending.ts';
import { PROCESS_SCOPE } from './places.ts';
import { probe, probedBy } from './probe.ts';
import { ProbeCapture } from './probe-capture.ts';
import type { ProbeStatistics } from './probe-history.ts';

/** Enough probes to reach each of a few replicas behind a load balancer. */
const TRACE_ROUNDS = 16;
const TRACE_TIMEOUT_MS = 1000;
const READ_INTERVAL_MS = 1000;
/** The kernel runs the capture's filter on every arriving packet, so it does not stay for a long fault. */
const CAPTURE_DURATION_MS = 30_000;
const LOOPBACK_ADDRESS = /^(127\.|::1$)/;

type Paths = GuardObservation['paths'];

interface TracedTarget {
  address: string;
  /** A container's network namespace. */
  namespaceFd?: number;
  faults: { classifyProbe(connection: ProbeConnection): ProbePath | undefined }[];
}

/** A guard, or the run's generated traffic. */
interface TracedSender {
  destination: Endpoint;
  /** Absent for a TCP guard. */
  request?: Pick<RequestSpec, 'url' | 'method'>;
  userAgent: string;
  /** Resolves when another request may have arrived. */
  awaitRequest(round: number): Promise<unknown>;
}

const meetsFault = (path: ProbePath | null | undefined): boolean => path === 'through' || path === 'partial';

/** Finds out whether one sender's requests pass through each fault of a step. */
class PathTracer {
  readonly #sender: TracedSender;
  readonly #target: TracedTarget;
  /** The first connection that was seen for each local port and remote address. */
  readonly #captured = { own: new Map<string, ProbeConnection>(), others: new Map<string, ProbeConnection>() };
  /** Set when the sender's host name is the target itself. */
  #direct: ProbeConnection | undefined;
  #capture: ProbeCapture | undefined;
  #timer: NodeJS.Timeout | undefined;
  #captureEndsAt = 0;

  constructor(sender: TracedSender, target: TracedTarget) {
    this.#sender = sender;
    this.#target = target;
  }

  /** Starts before the injection, since a fault such as process-kill keeps later requests from arriving. */
  async trace(signal: AbortSignal): Promise<void> {
    const [{ destination, request, userAgent }, { address, namespaceFd, faults }] = [this.#sender, this.#target];
    if (faults.length === 0) return;
    const resolved = await lookup(destination.host, { all: true }).catch(() => []);
    const ownAddress = resolved.find(
      (entry) => entry.address === address || (namespaceFd === undefined && LOOPBACK_ADDRESS.test(entry.address)),
    );
    this.#direct = ownAddress && { localPort: destination.port, remoteAddress: ownAddress.address };
    // A process tree shares the machine's network, which is not its own to capture.
    if (!request || PROCESS_SCOPE || signal.aborted || this.#isComplete()) return;
    this.#capture = new ProbeCapture(request.method ?? 'GET', new URL(request.url), userAgent, namespaceFd);
    this.#captureEndsAt = performance.now() + CAPTURE_DURATION_MS;
    this.#timer = setInterval(() => this.#readCapture(), READ_INTERVAL_MS);
    // Only a health check is no evidence until its path is known.
    if (!isHealthCheckUrl(request.url)) return;
    const deadline = performance.now() + TRACE_TIMEOUT_MS;
    for (let round = 0; round < TRACE_ROUNDS && this.#capture; round++) {
      if (signal.aborted || performance.now() > deadline) break;
      await this.#sender.awaitRequest(round);
      this.#readCapture();
    }
  }

  /** Stops the capture, and returns the path for each fault. */
  finish(): Paths {
    this.#readCapture();
    this.#stopCapture();
    return this.#getPaths();
  }

  #getPaths(): Paths {
    return this.#target.faults.map((fault) => {
      const classify = (connections: Map<string, ProbeConnection>): ProbePath | undefined =>
        connections
          .values()
          .map((connection) => fault.classifyProbe(connection))
          .find(meetsFault);
      const ownPath = classify(this.#captured.own);
      if (ownPath) return ownPath;
      const directPath = this.#direct && fault.classifyProbe(this.#direct);
      return directPath ?? (classify(this.#captured.others) ? 'others' : null);
    });
  }

  #isComplete(): boolean {
    return this.#getPaths().every(meetsFault);
  }

  #readCapture(): void {
    for (const { isOwn, ...connection } of this.#capture?.readConnections() ?? []) {
      this.#captured[isOwn ? 'own' : 'others'].set(`${connection.remoteAddress} ${connection.localPort}`, connection);
    }
    if (this.#isComplete() || performance.now() > this.#captureEndsAt) this.#stopCapture();
  }

  #stopCapture(): void {
    clearInterval(this.#timer);
    this.#capture?.close();
    this.#capture = undefined;
  }
}

/** Traces each guard of a step, and one request of the run's generated traffic. */
export class ProbePaths {
  #guardTracers: PathTracer[] = [];
  #trafficTracer: PathTracer | undefined;

  async trace(
    guards: Guard[],
    traffic: TracedSender['request'],
    target: TracedTarget,
    signal: AbortSignal,
  ): Promise<void> {
    this.#guardTracers = guards.map((guard) => {
      const sender = { destination: probedBy(guard), request: guard.kind === 'http' ? guard : undefined };
      return new PathTracer(
        { ...sender, userAgent: PROBE_USER_AGENT, awaitRequest: (round) => probe(guard, round) },
        target,
      );
    });
    if (traffic) {
      const sender = { destination: endpointOf(new URL(traffic.url)), request: traffic, userAgent: TRAFFIC_USER_AGENT };
      this.#trafficTracer = new PathTracer(
        { ...sender, awaitRequest: () => pause(TRACE_TIMEOUT_MS / TRACE_ROUNDS) },
        target,
      );
    }
    await Promise.all([...this.#guardTracers, this.#trafficTracer].map((tracer) => tracer?.trace(signal)));
  }

  /** Stops tracing, and adds the paths to each guard's statistics. `indexes` are the guards' indexes in the plan. */
  finish(statistics: ProbeStatistics[], indexes: number[]): { guards: GuardObservation[]; trafficPaths?: Paths } {
    const guards = statistics.map((counts, position) => {
      return { ...counts, index: indexes[position] ?? position, paths: this.#guardTracers[position]?.finish() ?? [] };
    });
    return { guards, trafficPaths: this.#trafficTracer?.finish() };
  }
}
