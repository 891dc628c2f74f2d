import type { Call } from '../shared/aws/api-client.ts';
import type { Inspection } from '../shared/hosts/inspect.ts';
import type { HostView } from '../shared/run/fleet-state.ts';
import { inBatches } from '../shared/store/batches.ts';

/** The inspection's fields are absent for a host that did not answer. */
export type InspectedHost = HostView & Partial<Inspection>;

const HOSTS_A_CALL = 200;

export async function inspected(call: Call, hosts: HostView[], fresh = false): Promise<InspectedHost[]> {
  const found: Record<string, Inspection> = {};
  const ids = hosts.filter(({ online }) => online).map(({ id }) => id);
  for (const batch of inBatches(ids, HOSTS_A_CALL)) {
    Object.assign(found, (await call('inspectHosts', { ids: batch, fresh })).hosts);
  }
  return hosts.map((host) => ({ ...host, ...found[host.id] }));
}
