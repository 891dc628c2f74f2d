import { readTemplate } from '../../governance/stored-template.ts';
import { trespass } from '../../governance/teams.ts';
import { ThrottledError } from '../../ports/commands.ts';
import type { Uses } from '../../ports/services.ts';
import type { AgentPlan } from '../../protocol/plan.ts';
import { errorText } from '../../run/attempt.ts';
import { auditRun } from '../../run/audit.ts';
import { LAUNCH_TIMEOUT_MS, launchFailure } from '../../run/launch.ts';
import { refused } from '../../run/outcomes.ts';
import { markStopped, updateRun } from '../../run/records.ts';
import type { Outcome, Run } from '../../run/run.ts';
import { formatDuration } from '../../units/duration.ts';
import { partKeys, type StoredRecording } from '../stored/catalogue.ts';
import { sourceOfPart } from '../stored/parts.ts';
import type { ReplayKeeper } from './keeper.ts';
import { isGenerated, REPLAY_STEP, type ReplayStatus, replayKey, type Traffic } from './protocol.ts';
import { getWarmUpMs } from './warm-up.ts';

export type Starting = Uses<'leases' | 'policy' | 'launcher' | 'commands'>;

const MOST_PARTS = 2000;
const ASK_SSM_EVERY = 10;

async function storePlaylist(s: Starting, run: Run, recording: StoredRecording): Promise<string> {
  const keys = (await partKeys(s, recording)).slice(0, MOST_PARTS);
  const links = keys.map(async (key) => ({ source: sourceOfPart(key), url: await s.leases.signRead(key) }));
  const playlist = replayKey(run.id, 'playlist');
  await s.leases.put(playlist, JSON.stringify(await Promise.all(links)));
  return s.leases.signRead(playlist);
}

async function agentPlan(s: Starting, run: Run, traffic: Traffic, keeper: ReplayKeeper): Promise<AgentPlan> {
  const { host, recording } = keeper.planned;
  const playlistUrl = recording && (await storePlaylist(s, run, recording));
  return {
    format: 1,
    runId: run.id,
    step: REPLAY_STEP,
    notAfter: s.clock.now() + LAUNCH_TIMEOUT_MS,
    leaseUrl: await s.leases.signRead(keeper.lease.key),
    leaseTimeoutMs: keeper.leaseTimeoutMs,
    faults: [],
    durationMs: 0,
    guards: [],
    recoverWithinMs: 0,
    hosts: { [host.id]: { address: host.address, faulted: false, guards: [] } },
    replay: {
      traffic: { ...traffic, allowWrites: traffic.allowWrites && run.spec.mode === 'inject' },
      playlistUrl,
      baselineMs: run.spec.baselineMs,
    },
  };
}

async function launch(
  s: Starting,
  plan: AgentPlan,
  release: string,
  keeper: ReplayKeeper,
): Promise<ReplayStatus | Outcome> {
  const { id } = keeper.planned.host;
  const step = {
    index: plan.step,
    begunAt: 0,
    commandIds: [] as string[],
    reverts: [],
    hosts: { [id]: {} },
    checks: [],
  };
  for (let round = 1; s.clock.now() < plan.notAfter && !keeper.signal.aborted; round++) {
    try {
      if (step.commandIds.length === 0) step.commandIds.push(await s.launcher.launch(plan, release));
    } catch (error) {
      if (!(error instanceof ThrottledError) && round >= 3) {
        return refused('host-unreachable', `Run Command did not take the replay for ${id}: ${errorText(error)}`);
      }
    }
    await s.clock.sleep(step.commandIds.length > 0 ? 500 : 4000 * s.random.fraction(), keeper.signal);
    const [status, refusal] = await Promise.all([keeper.status(), keeper.refusal()]);
    const answer = refusal ? refused(refusal.code, refusal.reason) : status;
    const known = answer ?? (round % ASK_SSM_EVERY === 0 ? await launchFailure(s, step) : undefined);
    if (known) return known;
  }
  return refused('host-unreachable', `${id} did not begin the replay within ${formatDuration(LAUNCH_TIMEOUT_MS)}`);
}

/** Safe to repeat, since a host acts on a plan once. Gives the run with `warmAt`, or stopped. */
export async function startReplay(
  s: Starting,
  run: Run,
  traffic: Traffic,
  release: string,
  keeper: ReplayKeeper,
): Promise<Run> {
  const { host, recording } = keeper.planned;
  const by = run.trigger.by ?? (await readTemplate(s, run.spec.id))?.authored.by;
  const outside = by && recording && trespass(s.policy, by, recording.apps.length > 0 ? recording.apps : [undefined]);
  if (outside) return markStopped(s, run.id, refused('other-team', `The recording ${recording.name}: ${outside}`));
  const source = isGenerated(traffic)
    ? { to: [...new Set(traffic.requests.map(({ url }) => new URL(url).origin))].join(', ') }
    : { recording: recording?.id, to: traffic.to };
  const detail = { ...source, host: host.id, allowWrites: traffic.allowWrites };
  await auditRun(s, run, { action: 'replaying', detail });
  // The host reads the lease as soon as it starts, so the lease must exist before the launch.
  await keeper.lease.renew('live');
  const begun = await keeper.during(async () => launch(s, await agentPlan(s, run, traffic, keeper), release, keeper));
  if ('verdict' in begun) return markStopped(s, run.id, begun);
  const warmAt = s.clock.now() + getWarmUpMs(run.spec);
  return updateRun(s, run.id, (stored) => (stored.warmAt === undefined ? { warmAt } : undefined));
}
