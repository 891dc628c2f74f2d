import type { ListedObject } from '../ports/leases.ts';
import type { Services, Uses } from '../ports/services.ts';
import { SILENCE_TIMEOUT_MS } from '../protocol/report.ts';
import { formatDuration } from '../units/duration.ts';
import { attempt } from './attempt.ts';
import { carrierOf, noteCleanup } from './evidence.ts';
import { inconclusive, someOf } from './outcomes.ts';
import { updateStep } from './records.ts';
import type { Outcome, StepRecord } from './run.ts';

/** For each agent that may hold a fault, the time at which it counts as silent. `reports` is the step's listing. */
export function getSilenceDeadlines(step: StepRecord, reports: ListedObject[]): Map<string, number> {
  const { liveAt } = step;
  if (liveAt === undefined) return new Map();
  const reportsByHost = Map.groupBy(reports, ({ key }) => key.split('/').at(-2));
  const active = Object.entries(step.hosts).filter(
    ([, { ready, injectedAt, ended, refused, cleanup, api }]) =>
      (ready || injectedAt !== undefined) && !ended && !refused && !cleanup && !api,
  );
  return new Map(
    active.map(([id]) => {
      const uploadTimes = (reportsByHost.get(id) ?? []).map(({ modifiedAt }) => modifiedAt);
      return [id, Math.max(liveAt, ...uploadTimes) + SILENCE_TIMEOUT_MS];
    }),
  );
}

/**
 * Returns the reason to end the step, since a silent host's fault is unguarded. A target that was terminated holds
 * no fault, and the other targets keep theirs.
 */
export async function handleSilentHosts(
  s: Uses & Partial<Pick<Services, 'fleet'>>,
  runId: string,
  step: StepRecord,
  silentIds: string[],
): Promise<Outcome | undefined> {
  const terminatedHostIds = new Set<string>();
  await attempt(s, 'look up the silent hosts', async () => {
    const instances = await s.fleet?.byId([...new Set(silentIds.map((id) => carrierOf(step, id)))]);
    for (const { id, state } of instances ?? []) {
      if (state === 'terminated' || state === 'shutting-down') terminatedHostIds.add(id);
    }
  });
  const unexplained = silentIds.filter((id) => step.hosts[id]?.watcher || !terminatedHostIds.has(carrierOf(step, id)));
  if (unexplained.length > 0) {
    const silence = `The agent on ${someOf(unexplained)} sent no heartbeat for ${formatDuration(SILENCE_TIMEOUT_MS)}`;
    return inconclusive('host-silent', `${silence}, so the fault was reverted. Check whether the host rebooted`);
  }
  await updateStep(s, runId, step.index, ({ hosts }) => {
    for (const id of silentIds) noteCleanup(hosts[id], { state: 'gone', by: 'ec2', at: s.clock.now(), left: [] });
  });
  return undefined;
}
