import type { Guard } from '../template/template.ts';
import { isGenerated, type Traffic } from '../traffic/experiment/protocol.ts';
import type { RequestSpec } from '../traffic/experiment/request-spec.ts';

/** The User-Agent of every HTTP guard probe. */
export const PROBE_USER_AGENT = 'squall-guard';
export const TRAFFIC_USER_AGENT = 'squall-traffic';

/** A request that takes this much longer than usual is above the timing noise of a busy host. */
export const LATENCY_RISE_MS = 30;

/** The source ports of every guard probe, inclusive. They are above Linux's default ephemeral range. */
export const PROBE_SOURCE_PORTS: [first: number, last: number] = [64_512, 65_535];

/** A guard probe's TCP connection, as the target receives it. */
export interface ProbeConnection {
  localPort: number;
  /** A load balancer's address, or one of the target's own for a guard that probes the target directly. */
  remoteAddress: string;
}

const HEALTH_CHECK_SEGMENT =
  /^[_-]*(health(z|y|[-_]?check)?|ping|heartbeat|status(z)?|ready(z)?|readiness|live(z|ness)?|alive|up)(\.\w+)?$/i;
/** As in `/orders/17/status`, which asks about an order. */
const RESOURCE_ID = /^\d+$|[\da-f]{8}/i;

/** Whether a URL path is a conventional health endpoint, such as `/healthz` or `/actuator/health/liveness`. */
export function isHealthCheckPath(path: string): boolean {
  const [pathname = ''] = path.split('?');
  const segments = pathname.split('/').filter(Boolean);
  return HEALTH_CHECK_SEGMENT.test(segments.at(-1) ?? '') && !segments.some((segment) => RESOURCE_ID.test(segment));
}

/** The time after which a probe without a complete response fails. */
export function getProbeTimeoutMs(guard: Guard): number {
  return Math.min(guard.timeoutMs, (guard.kind === 'http' && guard.maxLatencyMs) || guard.timeoutMs);
}

export function isHealthCheckUrl(url: string): boolean {
  return isHealthCheckPath(url.replace(/^\w+:\/\/[^/?]*/, ''));
}

/** The generated request whose path the targets trace. It is a health check only if all of them are. */
export function chooseTracedRequest(traffic: Traffic | undefined): Pick<RequestSpec, 'url' | 'method'> | undefined {
  const requests = isGenerated(traffic) ? traffic.requests : [];
  const request = requests.find(({ url }) => !isHealthCheckUrl(url)) ?? requests[0];
  return request && { url: request.url, method: request.method };
}
