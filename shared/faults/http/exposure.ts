import type { Exposure } from '../../protocol/exposure.ts';
import { isHealthCheckPath, PROBE_USER_AGENT, TRAFFIC_USER_AGENT } from '../../protocol/probes.ts';
import { headerValues, type RequestHead } from '../../proxy/message.ts';
import { counted } from '../../run/outcomes.ts';

const HEALTH_CHECK_AGENT =
  /^(kube-probe|ELB-HealthChecker|Amazon-Route53-Health-Check-Service|Envoy\/HC|Consul Health Check)\b|\(health check\)$/;

export function isGuardProbe({ headers }: RequestHead): boolean {
  return headerValues(headers, 'user-agent').some((agent) => agent.includes(PROBE_USER_AGENT));
}

/** The checks of haproxy and nginx have no User-Agent, so they are recognised by their path. */
export function isHealthCheck({ headers, target }: RequestHead): boolean {
  const [userAgent] = headerValues(headers, 'user-agent');
  return userAgent === undefined ? isHealthCheckPath(target) : HEALTH_CHECK_AGENT.test(userAgent);
}

/** Estimated counts of the requests on the port that the proxy could not read. */
export interface MissedRequests {
  direct: number;
  opaque: number;
}

/** Adds `missed` to `exposure.eligible`. `matchShare` is the share of them that is assumed to fit the matchers. */
export function addMissedRequests(exposure: Exposure, missed: MissedRequests, matchShare = 1): Exposure {
  const direct = Math.round(missed.direct * matchShare);
  const opaque = Math.round(missed.opaque * matchShare);
  const remedies = [
    direct > 0 &&
      `About ${counted(direct, 'request')} used connections that were already open and bypassed the proxy. Set open-connections: reset.`,
    opaque > 0 &&
      `About ${counted(opaque, 'request')} used TLS, HTTP/2 or another protocol than HTTP/1. Use the plain HTTP/1 port behind the TLS endpoint, or a network fault.`,
    exposure.eligible + direct + opaque === 0 &&
      'No client request matched. Check port and the matchers, or add traffic to the template.',
    exposure.remedy,
  ].filter(Boolean);
  return { ...exposure, eligible: exposure.eligible + direct + opaque, remedy: remedies.join(' ') || undefined };
}

export function isGeneratedRequest({ headers }: RequestHead): boolean {
  return headerValues(headers, 'user-agent').some((agent) => agent.includes(TRAFFIC_USER_AGENT));
}
