import { ThrottledError, UnknownHostError } from '../ports/commands.ts';
import type { Uses } from '../ports/services.ts';
import { parseResultLine } from '../protocol/command-output.ts';
import { leaseKey } from '../protocol/lease.ts';
import type { AgentPlan } from '../protocol/plan.ts';
import { chooseTracedRequest } from '../protocol/probes.ts';
import { apiUseOf } from './api-step.ts';
import { errorText } from './attempt.ts';
import { commandsFor } from './duties.ts';
import { targetsByCarrier } from './evidence.ts';
import { refused, someOf } from './outcomes.ts';
import { plannedStep, type StoredPlan, updateStep } from './records.ts';
import type { Outcome, Run, StepRecord } from './run.ts';
import { scopeOf } from './scope.ts';

/** How long the hosts have to answer: a first run downloads the runtime, and Run Command is throttled. */
export const LAUNCH_TIMEOUT_MS = 120_000;

/** Sends the step to its hosts. Sending again is safe, since a host acts on a step once. */
export async function launchStep(
  s: Uses<'launcher' | 'leases' | 'policy'>,
  run: Run,
  { plan, release }: StoredPlan,
  step: StepRecord,
  stopped: AbortSignal,
): Promise<Outcome | undefined> {
  const { faults, durationMs } = plannedStep(plan, step.index);
  const viaApi = run.spec.mode === 'inject' && apiUseOf(faults) !== undefined;
  const faulted = run.spec.mode === 'inject' && !viaApi;
  const agents = viaApi ? [plan.watcher ?? []].flat() : scopeOf(plan, step.index).targets;
  const common: Omit<AgentPlan, 'hosts'> = {
    format: 1,
    runId: run.id,
    step: step.index,
    notAfter: step.begunAt + LAUNCH_TIMEOUT_MS,
    leaseUrl: await s.leases.signRead(leaseKey(run.id, step.index)),
    leaseTimeoutMs: s.policy.leaseTimeoutMs,
    faults: faulted ? faults : [],
    durationMs,
    guards: run.spec.guards,
    tracedRequest: chooseTracedRequest(run.spec.traffic),
    recoverWithinMs: run.spec.rollback.recoverWithinMs,
  };
  const commandIds: string[] = [];
  const batches = commandsFor(run.spec.guards, agents, faulted);
  for (let batch = batches.shift(), tries = 1; batch && !stopped.aborted; tries++) {
    try {
      commandIds.push(await s.launcher.launch({ ...common, hosts: batch }, release));
      [batch, tries] = [batches.shift(), 0];
    } catch (error) {
      const hosts = someOf(Object.keys(batch ?? {}));
      const givenUp = error instanceof ThrottledError ? s.clock.now() > common.notAfter : tries >= 3;
      if (error instanceof UnknownHostError || givenUp) {
        return refused('host-unreachable', `Run Command did not take the command for ${hosts}: ${errorText(error)}`);
      }
      // Any longer, and the retries of runs that are still planning could take every call until the deadline.
      await s.clock.sleep(s.random.fraction() * Math.min(3000, 500 * 2 ** tries), stopped);
    }
  }
  await updateStep(s, run.id, step.index, (stored) => {
    stored.launchedAt ??= s.clock.now();
    stored.commandIds = [...new Set([...stored.commandIds, ...commandIds])];
  });
  return undefined;
}

/** Why a host that has sent no report never will: it cannot reach the lease, say, or the command was not delivered. */
export async function launchFailure(s: Uses<'commands'>, step: StepRecord): Promise<Outcome | undefined> {
  const carried = targetsByCarrier(step);
  for (const commandId of step.commandIds) {
    for (const { hostId, state, detail, output } of await s.commands.results(commandId)) {
      const hosts = (carried.get(hostId) ?? []).map((id) => step.hosts[id]);
      if (state !== 'failed' || hosts.every((host) => host?.ready || host?.injectedAt !== undefined)) continue;
      const line = parseResultLine(output);
      if (line?.state === 'refused') return refused(line.word, `${hostId}: ${line.text}`);
      return refused(
        'host-unreachable',
        `The command did not run on ${hostId} (${detail}) ${output.slice(0, 300)}`.trim(),
      );
    }
  }
  return undefined;
}
