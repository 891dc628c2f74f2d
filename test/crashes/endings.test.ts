import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { SFNClient, StopExecutionCommand } from '@aws-sdk/client-sfn';
import { describe, expect, it } from 'vitest';
import { packagePath } from '../../shared/package-path.ts';
import { canTestFaults } from '../agent/support/needs.ts';
import { idler } from '../agent/support/observe.ts';
import { freeze, HEALTH, jamRunCommand, useApps } from './support.ts';

describe.runIf(canTestFaults()).concurrent('however a run ends, its fault is undone', () => {
  const world = useApps({ 'timed-out': 1, halted: 1, interrupted: 1, stumbled: 1, unrecovered: 1, unchecked: 1 });

  it('its timeout passes', async () => {
    const app = world.apps['timed-out'];
    const unjam = await jamRunCommand(app.host);
    const id = await app.start({ faults: [freeze('25s')], schedule: { cron: '@yearly', timeout: '30s' } });
    // The host starts too late for its fault to fit.
    await app.runReaches(id, ({ startedAt }) => startedAt && Date.now() > startedAt + 8000);
    await unjam();
    await app.becomes('frozen');
    await app.endsCleanAs(id, { verdict: 'aborted', code: 'timeout' });
  });

  it('someone stops its execution', async () => {
    const { sandbox, apps } = world;
    const id = await apps.halted.inject();
    const executionArn = `${sandbox.outputs.StateMachineArn.replace(':stateMachine:', ':execution:')}:${id}`;
    await new SFNClient(sandbox.aws()).send(new StopExecutionCommand({ executionArn }));
    await apps.halted.endsCleanAs(id, { verdict: 'aborted', code: 'interrupted' });
  });

  it('Ctrl-C is pressed on `squall run`, which leaves only once the host is clean', async () => {
    const { sandbox, apps } = world;
    const app = apps.interrupted;
    const env = { ...process.env, SQUALL_SANDBOX: sandbox.dir };
    const command = [packagePath('bin/squall'), 'run', sandbox.file(app.template())];
    const child = spawn(process.execPath, command, { env, stdio: 'ignore' });
    const exit = once(child, 'exit');
    await app.becomes('frozen').finally(() => child.kill('SIGINT'));
    expect(await exit).toEqual([3, null]);
    expect(await app.victims()).toEqual(['running']);
    const [{ id }] = (await sandbox.api('listRuns', { template: app.name })).items;
    await app.endsCleanAs(id, { verdict: 'aborted', reason: expect.stringContaining('Ctrl-C') });
  });

  it('a later step fails', async () => {
    const app = world.apps.stumbled;
    const missing = { type: 'process-pause', args: { process: 'nothing-by-this-name', duration: '5m' } };
    const id = await app.start({ faults: [freeze('3s'), missing], rest: '1s' });
    const { steps } = await app.endsCleanAs(id, { verdict: 'inconclusive', code: 'no-match' });
    expect(steps.map(({ hosts }) => hosts[app.host.id].cleanup.state)).toEqual(['clean', 'untouched']);
  });

  it('the service stays down after the undo, which is no pass', async () => {
    const app = world.apps.unrecovered;
    const faults = [{ type: 'process-kill', args: { process: 'victim', duration: '1s' } }];
    const id = await app.start({ faults, rollback: { 'recover-within': '2s' } });
    await app.ended(id);
    expect(await app.victims()).toEqual([]);
    await idler(app.host, 'victim');
    await app.endsCleanAs(id, { verdict: 'failed', code: 'not-recovered' });
  });

  it('its check cannot start, so nothing is injected', async () => {
    const app = world.apps.unchecked;
    const id = await app.start({ observability: { guards: [{ ...HEALTH, http: 'http://127.0.0.1:8081/' }] } });
    const { steps } = await app.endsCleanAs(id, { verdict: 'refused', code: 'guard-failing' });
    expect(steps[0].hosts[app.host.id].cleanup.state).toBe('untouched');
  });
});
