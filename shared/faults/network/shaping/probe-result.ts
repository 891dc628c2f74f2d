/** Datagrams to this loopback address are led through the fault's queue. */
export const PROBE_ADDRESS = '127.83.81.2';

export interface ProbeResult {
  sent: number;
  /** Intact, and counted once. */
  arrived: number;
  duplicates: number;
  /** Arrived before one that was sent earlier. */
  early: number;
  /** The mean, and the extremes, of their times under way. */
  delayMs: number;
  shortestMs: number;
  longestMs: number;
}
