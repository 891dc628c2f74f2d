import type { Fault } from '../fault.ts';
import { dnsFailure } from './dns-failure.ts';
import { networkBandwidth } from './network-bandwidth.ts';
import { networkCorrupt } from './network-corrupt.ts';
import { networkDuplicate } from './network-duplicate.ts';
import { networkLatency } from './network-latency.ts';
import { networkLoss } from './network-loss.ts';
import { networkPartition } from './network-partition.ts';
import { networkReorder } from './network-reorder.ts';

export const networkFaults: Fault[] = [
  networkLatency,
  networkLoss,
  networkCorrupt,
  networkDuplicate,
  networkReorder,
  networkBandwidth,
  networkPartition,
  dnsFailure,
];
