import type { Uses } from '../ports/services.ts';
import type { Key } from '../ports/table.ts';
import { update } from '../store/update.ts';
import type { Quarantined } from './fleet-state.ts';

export interface LiveRun {
  attempt: number;
  template: string;
  apps: string[];
  teams: string[];
  /** Targets that count towards the limits, by service. Empty for `noop` and observing runs. */
  faulted: Record<string, number>;
  exclusiveWith: string[];
  overlaps: boolean;
  disruption: number;
}

/** One item, so that one compare-and-swap decides service locks, limits and quotas without a race. */
export interface Live {
  runs: Record<string, LiveRun>;
  quarantined: Record<string, Quarantined & { app: string }>;
  /** Runs that started on this UTC date. */
  today: { date: string; runs: number; byTeam: Record<string, number> };
}

const LIVE: Key = { partition: 'live', sort: 'live' };
/** Runs on one schedule all write at once, and each write that loses is billed by the whole item. No revert waits for one. */
const PAUSES = { firstMs: 200, mostMs: 2000 };

function blank(): Live {
  return { runs: {}, quarantined: {}, today: { date: '', runs: 0, byTeam: {} } };
}

export async function readLive({ table }: Uses): Promise<Live> {
  return (await table.get<Live>(LIVE))?.value ?? blank();
}

/** `change` edits a private copy in place, and says whether it changed anything. */
export async function updateLive(s: Uses, change: (live: Live) => boolean): Promise<Live> {
  return (await update<Live>(s, LIVE, (live = blank()) => (change(live) ? live : undefined), PAUSES)) ?? blank();
}
