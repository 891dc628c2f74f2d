import type { Listener } from '../../ports/instances.ts';
import type { Acting, ApiAction, ApiRecovery, RecoveryServices } from '../api.ts';
import { Refusal } from '../fault.ts';
import { instanceOf } from './state.ts';

function formatListeners(listeners: Listener[]): string {
  const ports = listeners.map(({ port, program }) => `${port} (${program})`);
  return `TCP ${ports.length === 1 ? 'port' : 'ports'} ${ports.join(', ')}`;
}

/** Read before the fault. Without them no recovery could be proven, so the instance is left alone. */
export async function requireListeners({ listenerReader }: Acting, instanceId: string): Promise<Listener[]> {
  const listeners = await listenerReader.readListeners(instanceId);
  if (listeners) return listeners;
  const reason =
    'Run Command did not return the complete list of listening TCP ports, so a recovery could not be proven. Check the SSM Agent on the host';
  throw new Refusal('host-unreachable', reason);
}

/** An instance has recovered once every port that listened before the fault listens again. */
export async function checkListeners(
  s: RecoveryServices,
  { memo }: ApiAction<{ listeners: Listener[] }>,
  instanceId: string,
): Promise<ApiRecovery | undefined> {
  // A terminated instance never comes back, so the service's checks decide.
  if (!(await instanceOf(s, instanceId))) return { backAt: 0, words: '' };
  const current = await s.listenerReader.readListeners(instanceId);
  if (!current) return undefined;
  const missing = memo.listeners.filter(({ port }) => !current.some((listener) => listener.port === port));
  if (missing.length > 0) {
    return { lacking: `${formatListeners(missing)} listened before the fault, and did not afterwards` };
  }
  return { backAt: s.clock.now(), isUpperBound: true, words: '' };
}
