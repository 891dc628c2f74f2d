import type { Uses } from '../ports/services.ts';
import type { Key } from '../ports/table.ts';
import { update } from '../store/update.ts';
import type { KillSwitch } from './fleet-state.ts';

/** Exists while the switch is engaged. It is apart from the list of live runs, since each of them reads it at every renewal. */
export const KILL_SWITCH: Key = { partition: 'kill-switch', sort: 'kill-switch' };

export async function readKillSwitch({ table }: Uses): Promise<KillSwitch | undefined> {
  return (await table.get<KillSwitch>(KILL_SWITCH))?.value;
}

/** Gives the first pull, which stays. A later one writes it again, so that a release that is under way fails. */
export async function storeKillSwitch(s: Uses, killSwitch: KillSwitch): Promise<KillSwitch> {
  if (await s.table.put(KILL_SWITCH, killSwitch, { expect: null })) return killSwitch;
  return (await update<KillSwitch>(s, KILL_SWITCH, (first) => first ?? killSwitch)) ?? killSwitch;
}
