import type { Target } from '../targets/target.ts';
import type { RunSummary } from './run.ts';

export interface KillSwitch {
  at: number;
  /** A verified identity, `alarm:NAME`, `event:SOURCE` or `unattributed`. */
  by: string;
  reason: string;
}

export interface Quarantined {
  id: string;
  runId: string;
  since: number;
  reason: string;
}

export interface Status {
  killSwitch: KillSwitch | null;
  /** Queued and live runs. */
  runs: RunSummary[];
  /** Targets that carry a fault right now, or may. */
  faulted: { id: string; runId: string; faults: string[]; since: number; until: number }[];
  quarantined: Quarantined[];
}

export interface HostView extends Target {
  /** The value of the `squall` tag. */
  optIn: string;
  online: boolean;
  lockedBy: string | null;
  quarantined: boolean;
}
