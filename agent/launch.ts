import { closeSync, writeSync } from 'node:fs';
import { Refusal } from '../shared/faults/fault.ts';
import type { AgentPlan } from '../shared/protocol/plan.ts';
import { errorText, tryTo } from './files.ts';
import { KEEP_MS, prune } from './host-state.ts';
import { Journal } from './journal.ts';
import { LeaseWatcher } from './lease.ts';
import { shieldAgent } from './placement.ts';
import { HOME, RUN } from './places.ts';
import { parsePlan, type Target } from './plan.ts';
import { ReplayStep } from './replay-step.ts';
import { Reporter } from './reporter.ts';
import { oneLine } from './scripts.ts';
import { Step } from './step.ts';
import { listWatchedDirectories } from './watchdog.ts';

const ANSWER_DESCRIPTOR = 3;
const FLUSH_WITHIN_MS = 60_000;
const STARTED = 'started -';

let answered = false;

/** Lets the launch document return. It may have been killed, and then nobody reads this. */
function answer(line: string): void {
  if (answered) return;
  answered = true;
  tryTo(() => writeSync(ANSWER_DESCRIPTOR, `squall ${oneLine(line)}\n`));
  tryTo(() => closeSync(ANSWER_DESCRIPTOR));
}

function asRefusal(error: unknown): { code: string; reason: string } {
  return { code: error instanceof Refusal ? error.code : 'setup-failed', reason: errorText(error) };
}

async function requireTimely(plan: AgentPlan, lease: LeaseWatcher): Promise<void> {
  // The clock is judged first, since a wrong one would make every plan look late.
  await lease.requireUsable();
  if (Date.now() > plan.notAfter) {
    throw new Refusal('too-late', `The command arrived after ${new Date(plan.notAfter).toISOString()}.`);
  }
  if (plan.notAfter > Date.now() + KEEP_MS / 2) throw new Refusal('bad-plan', 'The plan expires too far ahead.');
}

/** False when another delivery of the step came first. */
function claim(journal: Journal): boolean {
  try {
    return journal.create();
  } catch (error) {
    throw new Refusal(
      'no-space',
      `Cannot write the undo journal in ${HOME} and ${RUN}: ${errorText(error)}. Free some disk.`,
    );
  }
}

/** A refusal says that nothing was changed, which is not known once another delivery has begun. */
function mayRefuse(journal: Journal): boolean {
  if (!journal.exists()) journal.markReverted();
  return !journal.exists();
}

async function reachLease(plan: AgentPlan, journals: Journal[]): Promise<LeaseWatcher | undefined> {
  try {
    if (journals.every((journal) => journal.isReverted())) {
      throw new Refusal('reverted', 'The step was reverted or refused before this arrived.');
    }
    // A socket stays in the cgroup where it was opened, so this comes before the first request.
    shieldAgent();
    return await LeaseWatcher.reach(plan.leaseUrl, plan.leaseTimeoutMs);
  } catch (error) {
    if (journals.map(mayRefuse).every(Boolean)) throw error;
    return undefined;
  }
}

/** The host and each of its scopes go through the step on their own, under one lease. */
async function runOnce(plan: AgentPlan, targets: Target[]): Promise<void> {
  const all = targets.map((target) => ({ target, journal: new Journal(plan.runId, plan.step, target.scope?.id) }));
  // A running watchdog shows an earlier delivery even when its journal has been deleted.
  const watchedDirectories = listWatchedDirectories();
  const fresh = all.filter(({ journal }) => !journal.exists() && !watchedDirectories.has(journal.folder));
  const lease =
    fresh.length > 0 &&
    (await reachLease(
      plan,
      all.map(({ journal }) => journal),
    ));
  if (!lease) return answer(STARTED);
  const timely = requireTimely(plan, lease);
  const parts = fresh.map((one) => ({
    ...one,
    plan,
    lease,
    reporter: new Reporter(plan, one.target.id, () => lease.current.links),
  }));
  const steps = await Promise.all(
    parts.map(async (one) => {
      try {
        await timely;
        if (!claim(one.journal)) return undefined;
        return plan.replay ? new ReplayStep(one, plan.replay) : new Step(one);
      } catch (error) {
        if (mayRefuse(one.journal)) one.reporter.send({ phase: 'refused', ...asRefusal(error) });
        return undefined;
      }
    }),
  );
  answer(STARTED);
  await Promise.all(steps.map((step) => step?.run()));
  prune();
  await Promise.all(parts.map(({ reporter }) => reporter.flush(FLUSH_WITHIN_MS)));
}

export async function launch(mode: 'inject' | 'observe'): Promise<void> {
  const { SQUALL_PLAN: encoded = '', AWS_SSM_INSTANCE_ID: hostId = '' } = process.env;
  // Its URLs are credentials, which no child needs.
  delete process.env.SQUALL_PLAN;
  // It trades speed for size, which suits neither a proxy nor a stressor.
  delete process.env.GLIBC_TUNABLES;
  // Version 1 of the AWS CLI, which Ubuntu 22.04 has, does not find the region by itself.
  if (process.env.AWS_SSM_REGION_NAME) process.env.AWS_DEFAULT_REGION ??= process.env.AWS_SSM_REGION_NAME;
  try {
    const { plan, targets } = parsePlan(encoded, mode, hostId);
    await runOnce(plan, targets);
  } catch (error) {
    const { code, reason } = asRefusal(error);
    answer(`refused ${code} ${reason}`);
  }
}
