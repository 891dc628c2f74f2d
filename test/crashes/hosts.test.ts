import { describe, expect, it } from 'vitest';
import { canTestFaults } from '../agent/support/needs.ts';
import { pidOf, webServer } from '../agent/support/observe.ts';
import { freeze, jamRunCommand, soon, sweepUntil, useApps } from './support.ts';

const QUICK_ROLLBACK = { rollback: { 'timeout-seconds': 5 } };

describe.runIf(canTestFaults()).concurrent('a host fails in mid-fault', { timeout: 180_000 }, () => {
  const world = useApps({ 'cut-off': 2, stopped: 1, jammed: 1, orphaned: 2, guarded: 3 });

  async function abortIntoQuarantine(app, id) {
    const { sandbox } = world;
    await sandbox.api('abortRun', { id });
    const run = await app.ended(id);
    expect(run).toMatchObject({ verdict: 'aborted', cleanup: 'unconfirmed' });
    await soon(async () => {
      expect((await sandbox.api('status', {})).quarantined).toContainEqual(
        expect.objectContaining({ id: app.host.id, runId: id }),
      );
      const pages = (await sandbox.control('Publications')).map((page) => JSON.stringify(page));
      expect(pages).toContainEqual(expect.stringMatching(new RegExp(`oncall.*${id}`)));
    });
    return run;
  }

  async function isConfirmedBySweeper(app, id) {
    const { sandbox } = world;
    await sweepUntil(sandbox, async () => expect((await sandbox.api('getRun', { id })).cleanup).toBe('confirmed'));
    await app.isAsItBegan();
  }

  it('cut off, it undoes alone, and is in quarantine until the sweeper hears from it', async () => {
    const app = world.apps['cut-off'];
    const id = await app.inject(QUICK_ROLLBACK);
    await app.host.act('cut-off');
    await abortIntoQuarantine(app, id);
    expect(await app.victims()).toEqual(['running', 'running']);
    await soon(async () =>
      expect(await app.locks()).toEqual([
        { lockedBy: id, quarantined: true },
        { lockedBy: null, quarantined: false },
      ]),
    );
    await app.host.act('reconnect');
    await isConfirmedBySweeper(app, id);
  });

  it('stopped, it stays in quarantine through a sweep, until someone releases it', async () => {
    const { sandbox, apps } = world;
    const app = apps.stopped;
    const id = await app.inject(QUICK_ROLLBACK);
    await app.host.act('stop');
    await abortIntoQuarantine(app, id);
    await sandbox.control('Invoke', { name: 'sweeper' });
    expect((await sandbox.cli('status')).stdout).toContain(app.host.id);

    expect(await sandbox.cli('hosts', 'release', app.host.id, '--reason', 'looked at it')).toMatchObject({ code: 0 });
    const audit = await sandbox.api('listAudit', { run: id });
    expect(audit.items.map(({ action }) => action)).toContain('host-released');
    await app.host.act('start');
    await app.boot();
    await app.isAsItBegan();
  });

  it('when Run Command never finishes, the revert is sent again, the wait ends and someone is paged', async () => {
    const app = world.apps.jammed;
    const id = await app.inject(QUICK_ROLLBACK);
    const unjam = await jamRunCommand(app.host);
    await app.host.sh(`kill -KILL ${await pidOf(app.host, 'agent')}`);
    const { steps } = await abortIntoQuarantine(app, id);
    expect(steps[0].reverts.length).toBeGreaterThan(1);
    expect(steps[0].reverts.at(-1).force).toBe(true);
    expect(await app.victims()).toEqual(['running']);
    await unjam();
    await isConfirmedBySweeper(app, id);
  });

  it('its agent is killed: the watchdog undoes, and the run cannot pass', async () => {
    const app = world.apps.orphaned;
    const id = await app.inject({ faults: [freeze('5m')] });
    await app.host.sh(`kill -KILL ${await pidOf(app.host, 'agent')}`);
    const { steps } = await app.endsCleanAs(id, { verdict: 'inconclusive', code: 'host-silent' });
    expect(steps[0].hosts[app.host.id].cleanup).toMatchObject({ state: 'clean', by: 'watchdog' });
  });

  it('its guard trips, which stops the other hosts too', async () => {
    const app = world.apps.guarded;
    const id = await app.inject();
    await app.host.sh(`kill -KILL ${app.servers[0]}`);
    await app.becomes('running');
    await webServer(app.host);
    const { steps } = await app.endsCleanAs(id, { verdict: 'failed', code: 'guard-tripped' });
    expect(app.hosts.map((host) => steps[0].hosts[host.id].ended.cause)).toEqual(['guard', 'stopped', 'stopped']);
  });
});
