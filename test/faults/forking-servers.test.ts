import { globSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { canTestFaults } from '../agent/support/needs.ts';
import { pidOf, processesOn } from '../agent/support/observe.ts';
import { eventually, fault, useRig } from '../agent/support/rig.ts';
import type { TestHost } from '../support/hosts.ts';
import { runToEnd } from './support/subject.ts';

const PACKAGES = { gunicorn: 'gunicorn', pgbench: 'postgresql', nm: 'binutils' };
const PSQL = 'psql -h 127.0.0.1 -U postgres -At';
const APPLICATION = `def app(environ, start_response):
    start_response('200 OK', [])
    return [b'ok']
`;

async function startPostgres(host: TestHost) {
  const [directory] = globSync('/usr/lib/postgresql/*/bin');
  await host.sh(`install -d -o postgres /tmp/pg; cd /tmp; su postgres -c '${directory}/initdb -N -A trust -D /tmp/pg'`);
  const options = '-k /tmp -c shared_buffers=16MB -c dynamic_shared_memory_type=mmap';
  await host.background(['su', 'postgres', '-c', `cd /tmp; exec ${directory}/postgres -D /tmp/pg ${options}`]);
  await eventually(() => host.sh(`${PSQL} -c 'select 1'`));
}

/** Opens a new connection, and so forks a new backend, for each query. */
async function startReconnectingClient(host: TestHost) {
  await host.sh(`echo 'select pg_backend_pid()' >/tmp/query.sql`);
  await host.background('pgbench -h 127.0.0.1 -U postgres -n -C -R 40 -T 100 -f /tmp/query.sql postgres'.split(' '));
}

async function listStates(host: TestHost, pattern: RegExp) {
  return (await processesOn(host))
    .filter(({ command, state }) => pattern.test(command) && state !== 'Z')
    .map(({ state }) => state);
}
const listPostgresStates = (host: TestHost) => listStates(host, /^(postgres: |\/usr\/lib\/postgresql\/\S+\/postgres )/);
const listGunicornStates = (host: TestHost) => listStates(host, /gunicorn/);

async function startGunicorn(host: TestHost) {
  await host.exec(['sh', '-c', 'printf %s "$1" >/tmp/shop.py', 'sh', APPLICATION]);
  await host.background([
    'gunicorn',
    '--chdir',
    '/tmp',
    '-w',
    '2',
    '-b',
    '127.0.0.1:8000',
    '-b',
    'unix:/tmp/shop.sock',
    'shop:app',
  ]);
  await eventually(async () => expect(await listGunicornStates(host)).toHaveLength(3));
  await eventually(() => host.sh('curl -sf 127.0.0.1:8000'));
}

describe.runIf(canTestFaults(PACKAGES))('faults on forking servers', () => {
  const rig = useRig();

  it('A7: pausing PostgreSQL by its port stalls a session that opened after setup, and the undo resumes it', async () => {
    const { host } = rig;
    await startPostgres(host);
    await startReconnectingClient(host);
    const step = rig.step({ faults: [fault('process-pause', { port: 5432 })] }, 'preparing');
    await step.launch();
    await step.report('ready');
    await host.sh('mkfifo /tmp/queries');
    await host.background(['sh', '-c', `${PSQL} <>/tmp/queries >/tmp/results`]);
    const waitForResults = (expected: string) =>
      eventually(async () => expect(await host.sh('cat /tmp/results')).toBe(expected));
    await host.sh(`echo 'select 1;' >/tmp/queries`);
    await waitForResults('1');

    step.goLive();
    await step.report('injected');
    await host.sh(`echo 'select 2;' >/tmp/queries`);
    expect(await listStates(host, /^\S*pgbench /)).toHaveLength(1);
    expect(new Set(await listPostgresStates(host))).toEqual(new Set(['T']));
    await waitForResults('1');

    await host.sh(`kill -KILL ${await pidOf(host, 'agent')}`);
    await waitForResults('1\n2');
    expect(await step.revert()).toMatchObject({ state: 'clean' });
    expect(await listPostgresStates(host)).not.toContain('T');
  });

  it('counts native calls in backends that are forked during the fault, once each', async () => {
    const { host } = rig;
    await startPostgres(host);
    await host.sh(`echo 'select 1' >/tmp/query.sql`);
    async function expectCountedQueries() {
      const step = rig.step({
        faults: [fault('native-delay', { port: 5432, function: 'raw_parser', delay: '5ms' }, 4000)],
      });
      await step.launch();
      await step.report('injected');
      await host.sh('pgbench -h 127.0.0.1 -U postgres -n -C -t 8 -f /tmp/query.sql postgres');
      expect(await step.report('ended')).toMatchObject({
        left: [],
        effects: [{ exposure: { affected: 8, eligible: 8, unit: 'calls' }, processes: ['postgres'] }],
      });
      await step.report('recovered');
    }
    await expectCountedQueries();
    // This backend inherits the counter page that the first fault left, and is then patched directly.
    await host.background(['sh', '-c', `sleep infinity | ${PSQL}`]);
    await eventually(() => host.sh(`ps -eo args | grep '^postgres: postgres .* idle'`));
    await expectCountedQueries();
  });

  it('A7: killing gunicorn leaves no worker running', async () => {
    await startGunicorn(rig.host);
    const { effects } = await runToEnd(rig, 'process-kill', { port: 8000, single: true }, 300);
    expect(effects[0].exposure).toEqual({ affected: 3, eligible: 3, unit: 'processes' });
    expect(await listGunicornStates(rig.host)).toEqual([]);
  });

  it('does not count a process that survives the signal', async () => {
    await startGunicorn(rig.host);
    const { effects } = await runToEnd(rig, 'process-kill', { port: 8000, signal: 'HUP' }, 1500);
    expect(effects[0].exposure).toMatchObject({ affected: 2, eligible: 3, remedy: expect.stringContaining('KILL') });
    expect(await listGunicornStates(rig.host)).not.toContain('T');
  });

  it('reports no exposure for a paused server to which nothing was sent', async () => {
    await startGunicorn(rig.host);
    const { effects } = await runToEnd(rig, 'process-pause', { port: 8000 }, 300);
    expect(effects[0].exposure).toMatchObject({ affected: 0, excluded: 3, remedy: expect.stringContaining('8000') });
  });

  it.each([
    ['its port', '127.0.0.1:8000'],
    ['its Unix socket', '--unix-socket /tmp/shop.sock http://shop/'],
  ])('A7: reports full exposure for a paused gunicorn with a request on %s', async (_, address) => {
    await startGunicorn(rig.host);
    await rig.host.background(['sh', '-c', `while sleep 0.05; do curl -s ${address}; done`]);
    const { effects } = await runToEnd(rig, 'process-pause', { port: 8000 }, 1500);
    expect(effects[0].exposure).toEqual({ affected: 3, eligible: 3, unit: 'processes' });
  });
});
