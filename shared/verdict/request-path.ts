import { findFault } from '../faults/catalogue.ts';
import type { ProbePath } from '../protocol/exposure.ts';
import { LATENCY_RISE_MS } from '../protocol/probes.ts';
import type { Effect } from '../protocol/report.ts';
import type { FaultUse, Template } from '../template/template.ts';

export const CLIENT_URL_REMEDY = 'Guard a URL that clients request, or list it under traffic.requests';
/** A shorter delay is lost in the noise of response times. */
const MIN_VISIBLE_DELAY_MS = 100;

/** What is known of the way that one guard's probes, or the generated requests, took during a fault. */
export interface PathEvidence {
  url: string;
  isHealthCheck: boolean;
  /** What the targets concluded from their connections. */
  paths: (ProbePath | null | undefined)[];
  /** What a fault that reads each request saw, which takes precedence. */
  measuredPaths: (ProbePath | undefined)[];
  /** Whether most were slower than before the fault, and no other fault of the step can be the cause. */
  isLatencyRaised: boolean;
  /** By how much the slowest one exceeded the usual response time. */
  maxDelayMs: number;
  /** The fault's effect on each target. */
  effects: Effect[];
  /** Whether the step leaves some replicas of the service unfaulted. */
  hasOtherReplicas: boolean;
}

/** No agent runs on the target of an API fault, so only the URL can show that it reaches that service. */
function isApiFaultOnNamedApp({ targets }: Template, type: string, url: string): boolean {
  if (findFault(type)?.via !== 'api') return false;
  const toLabels = (text: string): string => `-${text.toLowerCase()}-`.replace(/[^a-z\d]+/g, '-');
  return targets.some(({ app, workload }) => {
    const name = app ?? workload?.split('/').at(-1);
    return name === undefined || toLabels(url).includes(toLabels(name));
  });
}

/** Whether the fault makes whatever meets it wait, so that a request that was never slow did not depend on it. */
function blocksCallers({ type, args }: FaultUse): boolean {
  const { mode, delay, latency } = (findFault(type)?.args.safeParse(args).data ?? {}) as Record<string, unknown>;
  if (type === 'process-pause' || (type === 'network-partition' && mode === 'drop')) return true;
  return /-(delay|latency)$/.test(type) && Number(delay ?? latency) >= MIN_VISIBLE_DELAY_MS;
}

/** Why these requests did not take a client's path through the fault, as the predicate of a sentence about them. */
export function findPathProblem(spec: Template, fault: FaultUse, evidence: PathEvidence): string | undefined {
  const { url, isHealthCheck, measuredPaths, isLatencyRaised, maxDelayMs } = evidence;
  const paths = measuredPaths.some(Boolean) ? measuredPaths : evidence.paths;
  const { type } = fault;
  if (paths.includes('partial')) {
    const gap = `is a health check, and ${type} also affects the service's calls to its dependencies, which that may not make`;
    return isHealthCheck ? `${gap}. ${CLIENT_URL_REMEDY}, or confine the fault with local-port` : undefined;
  }
  if (paths.includes('through') || isLatencyRaised) return undefined;
  const wasDelayed = maxDelayMs > LATENCY_RISE_MS;
  if (paths.includes('around')) return `bypassed ${type}. Choose a request that the fault's port and matchers cover`;
  if (paths.includes('others') && evidence.hasOtherReplicas && !(blocksCallers(fault) && wasDelayed)) {
    return `never reached the faulted replica, although the same request from other clients did. Fault every replica, or choose a URL without sticky sessions`;
  }
  if (isHealthCheck && !isApiFaultOnNamedApp(spec, type, url)) {
    return `is a health check, and nothing shows that it depends on what ${type} affected. ${CLIENT_URL_REMEDY}`;
  }
  const hasNoCallers = evidence.effects.every(({ hasWaitingCallers }) => hasWaitingCallers === false);
  if (!blocksCallers(fault) || wasDelayed || hasNoCallers) return undefined;
  return `was never slowed by ${type}, so it does not wait for what the fault affected. Choose a URL that does, or assert on a metric of the service's own requests`;
}
