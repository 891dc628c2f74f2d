import { describe, expect, it } from 'vitest';
import { listenersDocument, parseListeners } from '../../shared/hosts/listeners.ts';
import { canTestFaults } from '../agent/support/needs.ts';
import { nodeOn, webServer } from '../agent/support/observe.ts';
import { render } from '../agent/support/rig.ts';
import { freeze, soon, useApps } from './support.ts';

describe.runIf(canTestFaults()).concurrent('recovery of a host', { timeout: 180_000 }, () => {
  const world = useApps({ stopped: 1, rebooted: 1, listed: 1, deleted: 1 });
  const createEc2Changes = (type, recoverWithin) => ({
    faults: [{ type, args: { duration: '3s' } }],
    observability: {},
    rollback: { 'recover-within': recoverWithin },
  });

  it('A14: ec2-stop fails when the application does not start at boot', async () => {
    const app = world.apps.stopped;
    const run = await app.ended(await app.start(createEc2Changes('ec2-stop', '5s')));
    expect(run, run.reason).toMatchObject({ verdict: 'failed', code: 'not-recovered', cleanup: 'confirmed' });
    expect(run.reason).toContain('TCP port 8080 (web-8080)');
  });

  it('A14: ec2-reboot has recovered only once the application listens again', async () => {
    const app = world.apps.rebooted;
    const id = await app.start(createEc2Changes('ec2-reboot', '2m'));
    await app.runReaches(id, ({ phase }) => phase === 'recovering');
    const startedAt = Date.now();
    await webServer(app.host);
    const { ended, recovery } = (await app.ended(id)).steps[0].hosts[app.host.id];
    expect(recovery.recovered).toBe(true);
    expect(ended.at + recovery.afterMs).toBeGreaterThan(startedAt);
  });

  it('A14: the listeners document ignores ephemeral ports and SSH forwards', async () => {
    const { host } = world.apps.listed;
    const listen = (title, ...args) => {
      const code = `require('net').createServer().listen(${args}); fs.writeFileSync('/proc/self/comm', '${title}')`;
      return host.background([nodeOn(host), '-e', code]);
    };
    await Promise.all([
      listen('ephemeral', 0),
      listen('grpc', 50051),
      listen('sshd', 6010, '"127.0.0.1"'),
      listen('sshd', 22),
      listen('local db', 5432, '"127.0.0.1"'),
    ]);
    await soon(async () => {
      expect(await host.sh('ss -Hltn | wc -l')).toBe('6');
      const { stdout, stderr } = await host.runScript(render(listenersDocument(), {}));
      expect([stderr, parseListeners(stdout), parseListeners(stdout.slice(0, -4))]).toEqual([
        '',
        [
          { port: 22, program: 'sshd' },
          { port: 5432, program: 'local db' },
          { port: 8080, program: 'web-8080' },
          { port: 50051, program: 'grpc' },
        ],
        undefined,
      ]);
    });
  });

  it('A1: the kill switch clears a fault whose journal was deleted', { concurrent: false }, async () => {
    const app = world.apps.deleted;
    const id = await app.inject({ faults: [freeze()] });
    await app.host.sh('rm -rf /var/lib/squall || rm -rf /var/lib/squall');
    await world.sandbox.cli('kill', '--reason', 'test');
    const run = await app.ended(id);
    expect(run).toMatchObject({ verdict: 'aborted', cleanup: 'confirmed' });
    expect(run.steps[0].hosts[app.host.id].cleanup.state).toBe('clean');
    expect(await app.victims()).toEqual(['running']);
  });
});
