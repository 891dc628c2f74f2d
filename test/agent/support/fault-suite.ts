import { describe, expect, it } from 'vitest';
import type { Exposure } from '../../../shared/protocol/exposure.ts';
import { hasRequestedCoverage } from '../../../shared/verdict/exposure.ts';
import type { TestHost } from '../../support/hosts.ts';
import { backTo, hostState, pidOf } from './observe.ts';
import { eventually, fault, type Rig } from './rig.ts';

export interface FaultRow<Target = unknown> {
  type: string;
  args: Record<string, unknown>;
  /** Tells rows of one type apart. */
  name?: string;
  /** Starts what the fault acts on. `peer` is a second host, if the rig has one. */
  arrange?(host: TestHost, peer: TestHost): Promise<Target>;
  /** Whether the effect is there, seen without the agent's help. It may also be the traffic that the fault needs. */
  observe(host: TestHost, peer: TestHost, target: Target): Promise<boolean>;
  /** Does what the host's own supervisor would, for a fault that takes something down. */
  restore?(host: TestHost, peer: TestHost, target: Target): Promise<Target>;
  /** What the report's measurement looks like. */
  measured: RegExp;
  /** Of the run that goes its whole time. It must leave room to observe. */
  durationMs?: number;
}

function expectSufficientExposure(exposure: Exposure) {
  const { affected, eligible } = exposure;
  const message = JSON.stringify(exposure);
  expect(affected, message).toBeGreaterThan(0);
  expect(hasRequestedCoverage(exposure), message).toBe(true);
  expect(affected, message).toBeLessThanOrEqual(eligible);
}

/** Takes each row through inject, observation, undo twice and an equal host, and again with the agent killed. */
export function faultSuite(rig: Rig, rows: FaultRow[]) {
  describe.each(rows.map((row) => [row.name ?? row.type, row] as const))('%s', (_, row) => {
    async function injectAndObserve(durationMs?: number) {
      const [host, peer] = rig.hosts;
      let target = await row.arrange?.(host, peer);
      const sees = (effect: boolean) =>
        eventually(async () => expect(await row.observe(host, peer, target)).toBe(effect));
      await sees(false);
      const before = await hostState(host);
      const step = rig.step({ faults: [fault(row.type, row.args, durationMs)] });
      expect(await step.launch()).toMatchObject({ state: 'started', code: 0 });
      await step.report('ready');
      await sees(true);
      const recovers = async () => {
        target = (await row.restore?.(host, peer, target)) ?? target;
        await sees(false);
        await backTo(host, before);
      };
      return { host, step, before, recovers };
    }

    it('takes effect, proves it, ends on time and can be undone again', async () => {
      const { host, step, before, recovers } = await injectAndObserve(row.durationMs ?? 2500);
      const ended = await step.report('ended');
      expect(ended).toMatchObject({ cause: 'duration', left: [] });
      expect(ended.effects).toMatchObject([
        { fault: row.type, proven: true, measured: expect.stringMatching(row.measured) },
      ]);
      const [{ exposure }] = ended.effects;
      if (exposure) expectSufficientExposure(exposure);
      await recovers();
      expect(await step.report('recovered')).toMatchObject({ recovered: true });
      expect(await step.revert()).toMatchObject({ state: 'clean', word: 'agent', code: 0 });
      expect(await step.revert(host, true)).toMatchObject({ state: 'clean', word: 'agent', code: 0 });
      expect(await hostState(host)).toEqual(before);
    });

    it('is undone with no further command when the agent is killed', async () => {
      const { host, step, recovers } = await injectAndObserve();
      await host.sh(`kill -KILL ${await pidOf(host, 'agent')}`);
      await recovers();
      expect(await step.revert()).toMatchObject({ state: 'clean', word: 'watchdog' });
    });
  });
}
