import { describe, expect, it } from 'vitest';
import { canTestFaults } from '../agent/support/needs.ts';
import { killBoth } from '../agent/support/observe.ts';
import { freeze, soon, useApps } from './support.ts';

const FAULT_DURATION_MS = 120_000;
const ELAPSED_BEFORE_FAILURE_MS = 4000;

describe.runIf(canTestFaults()).concurrent('a host goes silent in mid-fault', { timeout: 180_000 }, () => {
  const world = useApps({ killed: 2, rebooted: 2 });

  /** The second host keeps reporting, so its own account shows whether the control plane ended the step early. */
  async function expectEarlyRevert(app, failHost) {
    const id = await app.inject({ faults: [freeze(`${FAULT_DURATION_MS}ms`)] });
    const injectedAt = Date.now();
    await soon(() => expect(Date.now() - injectedAt).toBeGreaterThan(ELAPSED_BEFORE_FAILURE_MS));
    await failHost();
    const run = await app.ended(id);
    expect(run, run.reason).toMatchObject({ verdict: 'inconclusive', code: 'host-silent', cleanup: 'confirmed' });
    const [silentHost, otherHost] = app.hosts.map((host) => run.steps[0].hosts[host.id]);
    expect(otherHost.ended.cause).toBe('stopped');
    expect(otherHost.ended.exposureMs).toBeLessThan(FAULT_DURATION_MS / 2);
    return silentHost.cleanup;
  }

  it('A2: its agent and watchdog are killed, and the control plane reverts it', async () => {
    const app = world.apps.killed;
    expect(await expectEarlyRevert(app, () => killBoth(app.host))).toMatchObject({ state: 'clean', by: 'revert' });
    await app.isAsItBegan();
  });

  it('A2: it reboots, and the control plane ends the step', async () => {
    const app = world.apps.rebooted;
    expect(await expectEarlyRevert(app, () => app.host.act('reboot'))).toMatchObject({ state: 'clean', by: 'reboot' });
    expect(await app.victims()).toEqual(['running']);
  });
});
