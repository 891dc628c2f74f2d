import { findFault } from '../faults/catalogue.ts';
import type { Policy } from '../policy/policy.ts';
import type { Uses } from '../ports/services.ts';
import { timeKey } from '../store/keys.ts';
import { appsOfTargets, serviceLocks } from '../targets/target.ts';
import type { Template } from '../template/template.ts';
import { SELF_CHECK_ID } from '../triggers/self-check-result.ts';
import { readKillSwitch } from './kill-state.ts';
import { countByApp, countOf, faultedCounts, limitUses } from './limits.ts';
import { type Live, type LiveRun, updateLive } from './live.ts';
import { databaseLocks, findNested, freeLocksWhere, takeLocks } from './locks.ts';
import { killedBy, refused } from './outcomes.ts';
import type { LimitUse, Outcome, Plan, Run } from './run.ts';
import { helperHosts } from './watcher.ts';

function entryFor(policy: Policy, spec: Template, plan: Plan, attempt: number): LiveRun {
  // The self-check locks its one host, but must neither wait for a service nor keep an experiment out of one.
  const targets = spec.id === SELF_CHECK_ID ? [] : plan.targets;
  return {
    attempt,
    template: spec.id,
    apps: serviceLocks(targets),
    teams: [...new Set(appsOfTargets(targets).flatMap((app) => policy.apps[app]?.team ?? []))],
    faulted: faultedCounts(spec, plan.targets),
    exclusiveWith: spec.exclusiveWith,
    overlaps: spec.schedule?.concurrency === 'allow',
    disruption: Math.max(...spec.steps.flat().map(({ type }) => findFault(type)?.disruption ?? 0)),
  };
}

function clash(mine: LiveRun, otherId: string, other: LiveRun): Outcome | undefined {
  if (other.template === mine.template) {
    if (mine.overlaps && other.overlaps) return undefined;
    return refused('locked', `The last run of ${mine.template}, ${otherId}, is still live`);
  }
  const app = mine.apps.find((name) => other.apps.includes(name));
  if (app) return refused('locked', `The service ${app} is locked by ${otherId} (${other.template})`);
  if (mine.exclusiveWith.includes(other.template) || other.exclusiveWith.includes(mine.template)) {
    return refused(
      'exclusive',
      `${mine.template} never runs together with ${other.template}, which is live as ${otherId}`,
    );
  }
  return undefined;
}

function todayOf({ today }: Live, now: number): Live['today'] {
  const date = timeKey(now).slice(0, 10);
  return today.date >= date ? today : { date, runs: 0, byTeam: {} };
}

function overQuota(
  { limits, teams }: Policy,
  mine: LiveRun,
  running: LiveRun[],
  today: Live['today'],
): Outcome | undefined {
  const others = running.filter(({ template }) => template !== SELF_CHECK_ID);
  const quotas = [
    { whose: 'The deployment', ...limits, live: others.length, started: today.runs },
    ...mine.teams.map((team) => ({
      whose: `The team ${team}`,
      ...teams[team],
      live: others.filter((other) => other.teams.includes(team)).length,
      started: countOf(today.byTeam, team),
    })),
  ];
  for (const { whose, concurrentRuns = Infinity, runsPerDay = Infinity, live, started } of quotas) {
    if (started >= runsPerDay) return refused('daily-quota', `${whose} has reached runs-per-day, ${runsPerDay}`);
    if (live >= concurrentRuns) return refused('quota', `${whose} has reached concurrent-runs, ${concurrentRuns}`);
  }
  return undefined;
}

function overLimit(code: string, uses: LimitUse[]): Outcome | undefined {
  const use = uses.find(({ exceeded }) => exceeded);
  return use && refused(code, `Over the limit ${use.name}: ${use.words}`);
}

export async function killSwitchRefusal(s: Uses): Promise<Outcome | undefined> {
  const killSwitch = await readKillSwitch(s);
  return killSwitch && { ...killedBy(killSwitch), verdict: 'refused' };
}

/** Why the plan may not start beside the runs that are live. */
export function claimRefusal(
  { policy, clock }: Uses<'policy'>,
  spec: Template,
  plan: Plan,
  live: Live,
  ownRunId?: string,
): Outcome | undefined {
  const mine = entryFor(policy, spec, plan, 0);
  const byId = Object.entries(live.runs).filter(([id]) => id !== ownRunId);
  const others = byId.map(([, other]) => other);
  // A quarantined host may still carry its fault, so it counts as faulted.
  const held = [...others.map(({ faulted }) => faulted), countByApp(Object.values(live.quarantined))];
  const counted = ownRunId !== undefined && ownRunId in live.runs;
  return (
    overLimit('over-limit', plan.limits) ??
    byId.map(([id, other]) => clash(mine, id, other)).find(Boolean) ??
    (counted || spec.id === SELF_CHECK_ID ? undefined : overQuota(policy, mine, others, todayOf(live, clock.now()))) ??
    overLimit('limit-in-use', limitUses(policy, spec, plan, held))
  );
}

function countStart(live: Live, { template, teams }: LiveRun, now: number, change: 1 | -1): void {
  if (template === SELF_CHECK_ID) return;
  live.today = todayOf(live, now);
  live.today.runs = Math.max(0, live.today.runs + change);
  for (const team of teams) live.today.byTeam[team] = Math.max(0, countOf(live.today.byTeam, team) + change);
}

/** Takes the services and a share of the limits in one write, then each host. Gives the reason when it could not. */
export async function claim(s: Uses<'policy'>, run: Run, plan: Plan): Promise<Outcome | undefined> {
  let refusal: Outcome | undefined;
  await updateLive(s, (live) => {
    const earlier = live.runs[run.id];
    refusal = claimRefusal(s, run.spec, plan, live, run.id);
    if (refusal || (earlier && earlier.attempt >= run.attempt)) return false;
    const entry = entryFor(s.policy, run.spec, plan, run.attempt);
    live.runs[run.id] = entry;
    if (!earlier) countStart(live, entry, s.clock.now(), 1);
    return true;
  });
  // A pull stores the switch and then reads the live runs, so either it finds this run or this run finds it.
  refusal ??= await killSwitchRefusal(s);
  if (refusal) return refusal;
  const databases = databaseLocks(run.spec).map((id) => ({ id }));
  const missed = await takeLocks(s, run, [...plan.targets, ...helperHosts(plan), ...databases]);
  if (missed) return refused('locked', `${missed} is locked by another run`);
  const nested = s.policy.clusters.length > 0 && (await findNested(s, run, plan.targets));
  return nested ? refused('locked', `Another run holds the node or a pod of ${nested}`) : undefined;
}

/** Gives back what this attempt and earlier ones took, and nothing that a later one holds. */
export async function giveBack(s: Uses, run: Run): Promise<void> {
  await freeLocksWhere(s, (lock) => lock.runId === run.id && lock.attempt <= run.attempt);
  await updateLive(s, (live) => {
    const entry = live.runs[run.id];
    if (!entry || entry.attempt > run.attempt) return false;
    countStart(live, entry, s.clock.now(), -1);
    return delete live.runs[run.id];
  });
}
