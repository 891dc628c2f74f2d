/** `inbound` is whoever calls a server on this host, and `outbound` whatever this host calls. */
export interface Traffic {
  direction: 'inbound' | 'outbound';
  port: number;
}

export interface Route extends Traffic {
  proxyPort: number;
}

export interface RedirectPlan extends Route {
  /** Names its rules apart from those of the step's other redirects. */
  purpose: string;
  exemptCgroups: string[];
  /** Whether outbound probes are exempted by source port, because the agent has no cgroup to exempt. */
  exemptsProbePorts: boolean;
}

/**
 * The rules come in two layers, with the proxy between them in the journal. So the undo stops diverting, ends the proxy
 * while its last packets are still translated, and only then removes the rest.
 */
export interface Redirect {
  /** Closes the proxy's port to all but diverted connections. */
  guard(): Promise<void>;
  divert(): Promise<void>;
  stopDiverting(): Promise<void>;
  isInPlace(): Promise<boolean>;
}

/** The packet mark bit of the proxy's upstream sockets, which are never diverted. */
export const PROXY_MARK = 0x8;
/** The packet mark bit of a server's replies to the proxy, which are routed to the loopback interface. */
export const REPLY_MARK = 0x10;
/** Instance metadata, and the other services that AWS offers on the link. */
export const AWS_LINK_RANGES = { ip: '169.254.0.0/16', ip6: 'fd00:ec2::/32' };
