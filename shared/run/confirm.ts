import { NO_JOURNAL } from '../documents/revert-script.ts';
import type { Undoing } from '../faults/api.ts';
import { HOSTS_PER_COMMAND, UnknownHostError } from '../ports/commands.ts';
import type { Uses } from '../ports/services.ts';
import { parseResultLine } from '../protocol/command-output.ts';
import { inBatches, mapAtOnce } from '../store/batches.ts';
import { attempt } from './attempt.ts';
import { carrierOf, noteCleanup, targetsByCarrier, unconfirmedHosts } from './evidence.ts';
import { updateStep } from './records.ts';
import type { HostEvidence, RevertCommand, StepRecord } from './run.ts';

export type Confirming = Uses<'commands' | 'reverter'> & Undoing;

type Findings = [hostId: string, cleanup: NonNullable<HostEvidence['cleanup']>, hasNoJournal?: boolean][];

const JOURNAL_LOST = 'unknown: the host received the step but has no journal for it';

/** Older commands are forgotten, so that months in quarantine do not grow the record. */
const REVERTS_KEPT_A_HOST = 3;
/** A node knows best what is left of a pod's fault, so it gets this long to say. */
const NODE_ANSWERS_WITHIN_MS = 20_000;

function unconfirmedAgents(step: StepRecord): string[] {
  return unconfirmedHosts(step).filter((id) => !step.hosts[id]?.api);
}

function carriersOf(step: StepRecord, ids: string[]): string[] {
  return [...new Set(ids.map((id) => carrierOf(step, id)))];
}

/** The pods on silent nodes that the cluster no longer has. */
async function replacedPods(s: Confirming, step: StepRecord): Promise<string[]> {
  if (s.clock.now() - (step.stoppedAt ?? Infinity) < NODE_ANSWERS_WITHIN_MS) return [];
  const replaced = await mapAtOnce(unconfirmedAgents(step), async (id) => {
    const { pod, cleanup } = step.hosts[id] ?? {};
    if (!pod || cleanup) return [];
    const named = await s.kubernetes.pods(pod.cluster, pod.namespace, { name: pod.name });
    return named.some(({ uid }) => uid === pod.uid) ? [] : [id];
  });
  return replaced.flat();
}

function recentReverts(reverts: RevertCommand[], hostIds: string[]): RevertCommand[] {
  const seen = new Map(hostIds.map((id) => [id, 0]));
  return reverts
    .toReversed()
    .filter((revert) => {
      const wanted = revert.hostIds.filter((id) => (seen.get(id) ?? Infinity) < REVERTS_KEPT_A_HOST);
      for (const id of wanted) seen.set(id, (seen.get(id) ?? 0) + 1);
      return wanted.length > 0;
    })
    .toReversed();
}

/** Learns from the reverts sent so far, and from EC2, which hosts are clean or gone. Each source may fail alone. */
export async function readConfirmations(s: Confirming, runId: string, step: StepRecord): Promise<StepRecord> {
  const hostIds = carriersOf(step, unconfirmedAgents(step));
  if (hostIds.length === 0) return step;
  const at = s.clock.now();
  const findings: Findings = [];
  for (const { commandId, force } of recentReverts(step.reverts, hostIds)) {
    await attempt(s, 'read the results of a revert', async () => {
      for (const { hostId, output } of await s.commands.results(commandId)) {
        const line = parseResultLine(output);
        const by = force ? 'forced revert' : 'revert';
        if (line?.state === 'dirty') findings.push([hostId, { state: 'dirty', by, at, left: [line.text] }]);
        if (line?.state === 'untouched') {
          findings.push([hostId, { state: 'untouched', by, at, left: [] }, line.word === NO_JOURNAL]);
        }
        if (line?.state === 'clean') {
          findings.push([hostId, { state: 'clean', by: line.word === 'revert' ? by : line.word, at, left: [] }]);
        }
      }
    });
  }
  await attempt(s, 'look the hosts up', async () => {
    const states = new Map((await s.fleet.byId(hostIds)).map(({ id, state }) => [id, state]));
    for (const id of hostIds) {
      // A stopped host can come back with its disk, so only termination counts.
      const gone = ['terminated', 'shutting-down', undefined].includes(states.get(id));
      if (gone) findings.push([id, { state: 'gone', by: 'ec2', at, left: [] }]);
    }
  });
  let replaced: string[] = [];
  await attempt(s, 'look the pods up', async () => {
    replaced = await replacedPods(s, step);
  });
  return updateStep(s, runId, step.index, (stored) => {
    const carried = targetsByCarrier(stored);
    for (const [hostId, cleanup, hasNoJournal] of findings) {
      for (const host of (carried.get(hostId) ?? []).map((id) => stored.hosts[id])) {
        // An agent creates its journal before it reports `ready`, and may have injected without any further report.
        const isJournalLost = hasNoJournal && host?.ready;
        noteCleanup(host, isJournalLost ? { ...cleanup, state: 'dirty', left: [JOURNAL_LOST] } : cleanup);
      }
    }
    for (const host of replaced.map((id) => stored.hosts[id])) {
      if (!host?.cleanup) noteCleanup(host, { state: 'gone', by: 'kubernetes', at, left: [] });
    }
  });
}

/** One bad host sinks its whole batch, so a refused batch is halved until the good ones are through. */
async function send(
  s: Confirming,
  runId: string,
  step: number,
  hostIds: string[],
  force: boolean,
): Promise<RevertCommand[]> {
  try {
    return [{ commandId: await s.reverter.revert({ runId, step, hostIds, force }), at: s.clock.now(), hostIds, force }];
  } catch (error) {
    s.log.error('Could not send a revert', { runId, hostIds, error: String(error) });
    if (!(error instanceof UnknownHostError) || hostIds.length === 1) return [];
    const sent: RevertCommand[] = [];
    for (const half of inBatches(hostIds, Math.ceil(hostIds.length / 2))) {
      sent.push(...(await send(s, runId, step, half, force)));
    }
    return sent;
  }
}

/** Reverts the unconfirmed hosts that have not been sent one of this strength within `againAfterMs`. */
export async function sendReverts(
  s: Confirming,
  runId: string,
  step: StepRecord,
  { force, againAfterMs }: { force: boolean; againAfterMs: number },
): Promise<StepRecord> {
  const fresh = step.reverts.filter((revert) => s.clock.now() - revert.at < againAfterMs && (revert.force || !force));
  const covered = new Set(fresh.flatMap(({ hostIds }) => hostIds));
  const due = carriersOf(step, unconfirmedAgents(step)).filter((id) => !covered.has(id));
  const sent: RevertCommand[] = [];
  for (const batch of inBatches(due, HOSTS_PER_COMMAND)) sent.push(...(await send(s, runId, step.index, batch, force)));
  if (sent.length === 0) return step;
  return updateStep(s, runId, step.index, (stored) => {
    stored.reverts = recentReverts([...stored.reverts, ...sent], carriersOf(stored, Object.keys(stored.hosts)));
  });
}
