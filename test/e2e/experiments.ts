import { expect } from 'vitest';
import { LIST_HOST_PIDS } from '../support/hosts.ts';

export const LOW_ERROR_RATE = { metric: 'orders-error-rate', operator: '<', threshold: 0.01, for: '2s' };
export const HAS_TRAFFIC = { metric: 'orders-qps', operator: '>', threshold: 0, for: '2s' };
export const SOON = { timeout: 60_000, interval: 250 };

/** One fault on one host of the shop, with a check that holds whatever the fault is. */
export function experiment(id, type, args, rest = {}) {
  return {
    id,
    target: { app: 'orders', instance: 1 },
    faults: [{ type, args }],
    observability: { baseline: '3s', assertion: [HAS_TRAFFIC] },
    rollback: { 'recover-within': '30s' },
    ...rest,
  };
}

/** The ids of the hosts on which the process with this whole command line is frozen. */
export async function frozenOn(hosts, commandLine) {
  const script = `for pid in $(${LIST_HOST_PIDS}); do
    if grep -qs '^State:.T' /proc/$pid/status; then tr '\\0' '\\n' </proc/$pid/cmdline; fi
  done`;
  const frozen = await Promise.all(hosts.map((host) => host.sh(script)));
  return hosts.filter((_, index) => frozen[index].split('\n').includes(commandLine)).map((host) => host.id);
}

/** Waits until exactly one host shows the freeze. If none does, the failure says what became of the latest run. */
export async function untilFrozen(sandbox, commandLine) {
  try {
    await expect.poll(() => frozenOn(sandbox.hosts, commandLine), SOON).toHaveLength(1);
  } catch (cause) {
    const { items } = await sandbox.api('listRuns', { limit: 1 });
    throw new Error(`No host froze ${commandLine}. The latest run: ${JSON.stringify(items[0])}`, { cause });
  }
}

/** Starts a long freeze of the shop's server, and waits until a host shows it. */
export async function startFreeze(sandbox, id) {
  const runId = await sandbox.start(experiment(id, 'process-pause', { process: 'shop-orders', duration: '5m' }));
  await untilFrozen(sandbox, 'shop-orders');
  return runId;
}
