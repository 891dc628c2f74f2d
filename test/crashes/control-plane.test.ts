import { randomUUID } from 'node:crypto';
import { beforeAll, describe, expect, it } from 'vitest';
import { canTestFaults } from '../agent/support/needs.ts';
import { idler } from '../agent/support/observe.ts';
import { freeze, HEALTH, jamRunCommand, sweepUntil, useApps } from './support.ts';

const UNPUBLISHED = { namespace: 'Nobody', name: 'Errors', stat: 'Sum', period: '1m' };

describe.runIf(canTestFaults())('the control plane is killed with a run in each phase', () => {
  const world = useApps({ baseline: 1, preparing: 2, holding: 1, settling: 1, recovering: 1 });
  const runs = {};
  let unjam: () => Promise<void>;

  /** Each takes a run to its phase and keeps it there. */
  const steer = {
    baseline: (app) =>
      app.start({ observability: { guards: [HEALTH], assertion: [{ metric: UNPUBLISHED, baseline: '+20%' }] } }),
    async preparing(app) {
      unjam = await jamRunCommand(app.hosts[1]);
      const id = await app.start();
      await app.runReaches(id, ({ steps }) => steps[0]?.hosts[app.host.id].ready);
      return id;
    },
    async holding(app) {
      const id = await app.inject();
      const source = { file: 'queued.json', text: JSON.stringify(app.template({ id: 'queued' })), vars: {} };
      runs.queued = (await world.sandbox.api('startRun', { source, requestId: randomUUID(), waitMs: 300_000 })).id;
      return id;
    },
    async settling(app) {
      const id = await app.inject({ faults: [freeze('10s')] });
      await app.host.act('cut-off');
      return id;
    },
    recovering: (app) => app.start({ faults: [{ type: 'process-kill', args: { process: 'victim', duration: '1s' } }] }),
  };

  beforeAll(async () => {
    const { sandbox, apps } = world;
    await Promise.all(
      Object.entries(steer).map(async ([name, toPhase]) => {
        runs[name] = await toPhase(apps[name]);
      }),
    );
    for (const [name, id] of Object.entries(runs)) {
      await apps.holding.runReaches(id, ({ phase }) => phase === (name === 'preparing' ? 'holding' : name));
    }
    expect(await apps.holding.victims()).toEqual(['frozen']);
    await sandbox.killControlPlane();
  });

  it('leaves no fault on while it is dead, even where the inject arrives only now', async () => {
    const { apps } = world;
    await unjam();
    await apps.settling.host.act('reconnect');
    await idler(apps.recovering.host, 'victim');
    await Promise.all(Object.values(apps).map((app) => app.becomes('running')));
  });

  describe('and restarted', () => {
    beforeAll(async () => {
      const { sandbox } = world;
      await sandbox.up();
      await sweepUntil(sandbox, async () => expect((await sandbox.api('status', {})).runs).toEqual([]));
    });

    it.each(['queued', 'baseline', 'preparing'])('ends the %s run with nothing injected', async (name) => {
      const app = world.apps[name] ?? world.apps.holding;
      const { steps } = await app.endsCleanAs(runs[name], { verdict: 'aborted', code: 'interrupted' });
      const cleanups = steps.flatMap(({ hosts }) => Object.values(hosts).map(({ cleanup }) => cleanup.state));
      expect(cleanups).toEqual(name === 'preparing' ? ['untouched', 'untouched'] : []);
    });

    it.each(['holding', 'settling', 'recovering'])('ends the %s run with its host confirmed clean', async (name) => {
      const app = world.apps[name];
      const { steps } = await app.endsCleanAs(runs[name], { verdict: 'aborted' });
      expect(steps[0].hosts[app.host.id].cleanup.state).toBe('clean');
    });

    it('runs the next experiment', async () => {
      const app = world.apps.preparing;
      await app.endsCleanAs(await app.start({ faults: [freeze('3s')] }), { verdict: 'passed' });
    });
  });
});
