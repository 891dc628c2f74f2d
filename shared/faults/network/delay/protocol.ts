/** The whole firewall mark of a duplicate that the role sends, which must not enter the queue again. */
export const DUPLICATE_MARK = 0x2000;
/** The mark bit with which the firewall lets the role replace a local packet with a duplicate. */
export const REPLACEABLE_MARK = 0x1000;
export const COMPAT_CHAIN = 'enqueue';
/** The time after a drain request at which the remaining packets are released early. */
export const MAX_DRAIN_MS = 3000;

export interface DelayEffects {
  latencyMs: number;
  jitterMs: number;
  duplicatePercent: number;
  corruptPercent: number;
}

/** The argument of the role `packet-delay`, as JSON. */
export interface DelayConfig extends DelayEffects {
  /** The NFQUEUE to which the firewall sends packets. The role also binds the next number. */
  queueNumber: number;
  maxQueueBytes: number;
  /** Set on a kernel without nft_queue: the nftables table to whose COMPAT_CHAIN the role appends the queue's rule. */
  compatTable?: string;
}

/** Cumulative counts, which the role prints as lines of JSON. A GSO packet counts once for each segment. */
export interface DelayStatistics {
  /** The lines read from stdin. The role prints its statistics after each. */
  commandCount: number;
  enqueuedCount: number;
  /** Packets that were released after their delay. */
  releasedCount: number;
  /** Packets that passed without delay, because the queue or the role's socket buffer was full. */
  overflowCount: number;
  duplicateCount: number;
  corruptCount: number;
  totalDelayMs: number;
  minDelayMs: number;
  maxDelayMs: number;
  isDrained: boolean;
}
