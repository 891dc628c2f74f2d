import { describe, expect, it } from 'vitest';
import { faultSuite } from '../../agent/support/fault-suite.ts';
import { canTestFaults } from '../../agent/support/needs.ts';
import { processesOn } from '../../agent/support/observe.ts';
import { eventually, fault, useRig } from '../../agent/support/rig.ts';
import { CLIENT, DATABASE_TOOLS, isFull, startDatabase } from './server.ts';

const args = (more = {}) => ({
  'target-db': { name: 'orders', host: '127.0.0.1', port: 3306, credentials: '/squall/orders-db' },
  ...more,
});

describe.runIf(canTestFaults(DATABASE_TOOLS))('mysql-pool-full', () => {
  const rig = useRig();

  faultSuite(rig, [
    {
      type: 'mysql-pool-full',
      args: args(),
      arrange: (host) => startDatabase(host),
      observe: (host) => isFull(host),
      measured: /^0 connections of orders left for others, who had 0; 30 of 30 held$/,
    },
  ]);

  it('takes what others give up, down to max-connections, and never shows the secret', async () => {
    const { host } = rig;
    await startDatabase(host);
    const clients = [];
    for (let left = 5; left > 0; left--) {
      clients.push(await host.background(['sh', '-c', `sleep 1000 | ${CLIENT}`]));
    }
    const admin = (sql: string) => host.sh(`mariadb --no-defaults -N -S /run/db/socket -e "${sql}"`);
    const connections = (user: string, count: number) =>
      eventually(async () =>
        expect(await admin(`SELECT count(*) FROM information_schema.processlist WHERE user = '${user}'`)).toBe(
          `${count}`,
        ),
      );
    await connections('app', 5);
    const step = await rig.inject({ faults: [fault('mysql-pool-full', args({ 'max-connections': 2 }))] });
    await eventually(async () => expect(await isFull(host)).toBe(true));
    await connections('app', 5);

    await host.sh(
      `kill -TERM ${clients
        .slice(1)
        .map((pid) => `-${pid}`)
        .join(' ')}`,
    );
    await connections('chaos-user', 28);
    await eventually(async () => expect(await isFull(host)).toBe(false));
    for (let left = 5; left > 0; left--) {
      await admin("KILL USER 'chaos-user'");
      await connections('chaos-user', 28);
    }

    const visible = JSON.stringify(await processesOn(host)) + (await host.sh('cat /proc/[0-9]*/environ; :'));
    step.stop();
    const reports = JSON.stringify([await step.report('ended'), ...rig.bucket.reports.values()]);
    await connections('chaos-user', 0);
    expect(await admin('SELECT @@max_connections, @@global.wait_timeout')).toBe('30\t28800');
    expect(visible + reports + (await host.sh(`grep -rah . ${step.folder()} -D skip`))).not.toMatch(
      /rd-7f3|chaos-user/,
    );
  });

  it('says why it cannot fill the server', async () => {
    const { host } = rig;
    await startDatabase(host, { account: 'WITH MAX_USER_CONNECTIONS 10' });
    const outcome = async (phase, more) => {
      const step = rig.step({ faults: [fault('mysql-pool-full', args(more))] });
      await step.launch();
      return JSON.stringify(await step.report(phase));
    };
    const db = args()['target-db'];
    expect(await outcome('ended', {})).toMatch(/"proven":false.*may open 10 connections, and 30 are needed/);
    expect(await outcome('ended', { 'max-connections': 30 })).toMatch(/"proven":false.*must be below/);
    expect(await outcome('ended', { 'target-db': { ...db, port: 3307 }, 'pool-wait-timeout': '300ms' })).toMatch(
      /"proven":false.*within pool-wait-timeout \(ECONNREFUSED\)/,
    );
    expect(await outcome('refused', { 'target-db': { ...db, credentials: '/other' } })).toMatch(/ParameterNotFound/);
    await host.sh(`echo '{"username": "chaos-user", "password": "wrong"}' >/run/secret`);
    expect(await outcome('ended', {})).toMatch(/"proven":false.*refused the credentials/);
    await host.sh('echo chaos-user:hunter2 >/run/secret');
    const malformed = await outcome('refused', {});
    expect(malformed).toContain('must hold JSON');
    expect(malformed).not.toContain('hunter2');
  });
});
