import type { AgentPlan } from '../../shared/protocol/plan.ts';
import type { Report } from '../../shared/protocol/report.ts';
import type { TestHost } from '../../test/support/hosts.ts';
import { withCleanUp } from './clean-up.ts';
import { fromTests } from './from-tests.ts';
import { msUntil } from './timing.ts';
import { findProcesses, startVictim, type Victim } from './victim.ts';

export interface Step {
  launch(): Promise<unknown>;
  stop(): void;
  renewEvery(ms: number): void;
  sent(phase: Report['phase']): unknown;
}

export interface Bucket {
  objects: Map<string, string>;
  failing?: RegExp;
  close(): void;
}

/** One real host and the real agent, with a bucket in place of the control plane. */
export interface Rig {
  host: TestHost;
  bucket: Bucket;
  /** The bucket, as the host reaches it. */
  url: string;
  step(plan: Partial<AgentPlan>): Step;
}

export const AGENT = /\.cjs inject|watchdog\.sh/;

export async function withRig<T>(work: (rig: Rig, victim: Victim) => Promise<T>, share: string[] = []): Promise<T> {
  const rig = new (await fromTests('agent/support/rig.ts')).Rig();
  return withCleanUp(
    () => rig.stop(),
    async () => {
      await rig.start(1, { share });
      rig.bucket.objects.set('/health', 'ok');
      return work(rig, await startVictim(rig.host));
    },
  );
}

export async function endStep(step: Step, victim: Victim): Promise<void> {
  step.stop();
  await msUntil('the agent left', () => findProcesses(victim.proc, AGENT).length === 0, { everyMs: 20 });
}
