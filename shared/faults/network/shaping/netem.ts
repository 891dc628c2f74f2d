import type { Measurement } from '../../fault.ts';
import type { Host } from '../../host.ts';
import type { QueueState } from './queues.ts';

const PACKETS_PER_MS = 1000;
const LEAST_LIMIT = 10_000;
/** A full-sized packet, with the kernel's own overhead. */
const PACKET_BYTES = 2304;

/** netem's default of 1,000 packets would turn a delay into loss. This holds a million a second, memory permitting. */
export function netem(host: Host, holdMs: number, effect: string): string {
  const affordable = host.memory().availableBytes / 4 / PACKET_BYTES;
  return `netem limit ${Math.ceil(Math.max(LEAST_LIMIT, Math.min(holdMs * PACKETS_PER_MS, affordable)))} ${effect}`;
}

export const microseconds = (ms: number): string => `${Math.round(ms * 1000)}us`;

/** tc reports times in seconds and shares as fractions, as in `{ delay: { delay: 0.8, jitter: 0.1 } }`. */
export function reports(options: QueueState['options'], group: string, expected: number, name = group): boolean {
  const value = (options[group] as Record<string, number> | undefined)?.[name] ?? 0;
  return Math.abs(value - expected) <= expected / 100 + 1e-6;
}

/** Enough that about twelve are affected, so that seeing none means something. */
export function probesFor(percent: number): number {
  return Math.ceil(Math.max(200, 1200 / percent));
}

export function shareOfProbes(affected: number, sent: number, verb: string): Pick<Measurement, 'proven' | 'measured'> {
  const share = Number(((100 * affected) / sent).toFixed(2));
  return { proven: affected > 0, measured: `${share}% of ${sent} probes ${verb}` };
}
