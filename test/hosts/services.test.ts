import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { dump } from 'js-yaml';
import { afterAll, afterEach, beforeAll, describe, expect, test, vi } from 'vitest';
import { findHosts, startHosts, stopHosts } from '../../sandbox/hosts/client.ts';
import { listHostGroups, loadServices } from '../../sandbox/services/load.ts';
import { findFreePort, listenOn } from '../../sandbox/services/ports.ts';
import { testHost } from '../support/hosts.ts';
import { requirement, systemTools } from '../support/system-tools.ts';
import { hasNamespaces, processesWith, SOON } from './observe.ts';

const NODE_SERVER = `node -e 'http.createServer((_, r) => r.end(String(process.pid))).listen(process.env.PORT, process.env.BIND)'`;
const directories: string[] = [];

function createProject(services: object, files: Record<string, string> = {}, parent = tmpdir()): string {
  // The comma and the colon are separators in overlayfs options.
  const directory = mkdtempSync(join(parent, "squall-test a,b:'c-"));
  directories.push(directory);
  for (const [name, text] of Object.entries({ ...files, 'services.yaml': dump({ services }) })) {
    mkdirSync(dirname(join(directory, name)), { recursive: true });
    writeFileSync(join(directory, name), text, { mode: text.startsWith('#!') ? 0o700 : 0o644 });
  }
  return directory;
}

const getSandboxDirectory = (directory: string) => join(directory, '.squall/sandbox');

async function startProject(directory: string, isolation = undefined) {
  const services = loadServices(join(directory, 'services.yaml'));
  const options = { groups: listHostGroups(services), services, isolation };
  const client = await startHosts(getSandboxDirectory(directory), options);
  const hosts = (await client.list()).map((host) => testHost(client, host));
  const getHosts = (service) => hosts.filter((host) => host.service === service);
  const readLog = (name) => readFileSync(client.status.services.find((one) => one.name === name).logs[0], 'utf8');
  return { getHosts, readLog };
}

async function removeProjects() {
  vi.unstubAllEnvs();
  for (const directory of directories.splice(0)) {
    await stopHosts(getSandboxDirectory(directory));
    rmSync(directory, { recursive: true });
  }
}

async function fetchText(port: number): Promise<string> {
  return (await fetch(`http://127.0.0.1:${port}`, { headers: { connection: 'close' } })).text();
}

const REAL_SERVER_FILES = {
  'start-db.sh': `#!/bin/sh -e
PATH=$(ls -d /usr/lib/postgresql/*/bin | tail -n 1):$PATH
[ -f data/PG_VERSION ] || { initdb --no-sync -A trust data; echo 'host all all all trust' >>data/pg_hba.conf; }
exec postgres -D data -h '*' -k /tmp`,
  'app.py': `import os, socket, psycopg2, redis
psycopg2.connect(host=os.environ['DATABASE_HOST'], user='postgres').close()
def app(environ, start_response):
    redis.Redis('cache.internal').ping()
    start_response('200 OK', [])
    return [socket.gethostname().encode()]`,
  'haproxy.cfg': `resolvers dns
  parse-resolv-conf
listen api
  mode http
  bind :80
  server-template api 3 api.internal:9000 resolvers dns init-addr none
`,
  'nginx.conf': `daemon off; events {}
http { server { listen 80; resolver 10.99.0.2; location / { set $api api.internal; proxy_pass http://$api:9000; } } }`,
};

const hasRealServers = () =>
  requirement(process.getuid() === 0, 'root') &&
  systemTools({
    haproxy: 'haproxy',
    nginx: 'nginx',
    '/usr/bin/gunicorn': 'gunicorn',
    '/usr/lib/postgresql': 'postgresql',
    'redis-server': 'redis-server',
    '/usr/lib/python3/dist-packages/psycopg2': 'python3-psycopg2',
    '/usr/lib/python3/dist-packages/redis': 'python3-redis',
  });

describe.runIf(hasNamespaces() && hasRealServers())("real servers, in a private directory under root's home", () => {
  let project: Awaited<ReturnType<typeof startProject>>;
  let directory: string;
  const ports = { haproxy: 0, nginx: 0, api: 0 };
  beforeAll(async () => {
    for (const name of Object.keys(ports)) ports[name] = await findFreePort('127.0.0.1');
    const services = {
      haproxy: { command: 'haproxy -f haproxy.cfg', port: 80, publish: ports.haproxy },
      nginx: { command: 'nginx -c "$PWD/nginx.conf"', port: 80, publish: ports.nginx },
      api: {
        command: '/usr/bin/gunicorn --preload -b 0.0.0.0:$PORT --access-logfile /dev/stdout --pid api.pid app:app',
        replicas: 3,
        port: 9000,
        env: { DATABASE_HOST: 'db.internal' },
        publish: ports.api,
      },
      db: { command: 'echo starting >/dev/stderr; ./start-db.sh', port: 5432, user: 'postgres' },
      cache: { command: 'redis-server --protected-mode no', port: 6379 },
    };
    directory = createProject(services, REAL_SERVER_FILES, homedir());
    project = await startProject(directory);
  });
  afterAll(removeProjects);

  test.each(Object.keys(ports))('the published port of %s reaches every replica', async (name) => {
    const expected = await Promise.all(project.getHosts('api').map((host) => host.sh('hostname')));
    const responses = new Set();
    await expect
      .poll(async () => [...responses.add(await fetchText(ports[name]))], SOON)
      .toEqual(expect.arrayContaining(expected));
  });

  test('replicas are tagged and spread over three zones, and the probe host has no app', () => {
    const replicas = project.getHosts('api');
    expect(new Set(replicas.map(({ zone }) => zone)).size).toBe(3);
    expect(replicas[0].tags).toEqual({ app: 'api', squall: 'inject' });
    expect(project.getHosts(null).map(({ tags }) => tags)).toEqual([{ role: 'probe', squall: 'inject' }]);
  });

  test("services write beside their code, and neither change the user's files nor see the sandbox's", async () => {
    const listFiles = async (path) => (await project.getHosts('api')[0].exec(['ls', '-A', path])).stdout;
    expect(await listFiles(directory)).toContain('api.pid');
    expect(await listFiles(getSandboxDirectory(directory))).toBe('');
    expect(readdirSync(directory).sort()).toEqual(
      [...Object.keys(REAL_SERVER_FILES), '.squall', 'services.yaml'].sort(),
    );
    expect(project.readLog('db')).toMatch(/^starting\n/);
  });

  test('a killed master is restarted, and its orphaned worker does not keep the port', async () => {
    const [host] = project.getHosts('api');
    const [master, worker] = (await host.sh('pgrep gunicorn')).split('\n');
    await host.sh(`kill -STOP ${worker}; kill -KILL ${master}`);
    await expect.poll(() => host.sh('curl -sm1 localhost:9000 || :'), SOON).toMatch(/^ip-/);
    expect((await host.sh('pgrep gunicorn')).split('\n')).not.toContain(worker);
  });

  test('the database runs as its user, and keeps its data over a reboot', async () => {
    const [host] = project.getHosts('db');
    const query = (sql) => host.sh(`psql -h 127.0.0.1 -U postgres -Atc '${sql}' || :`);
    await query('create table kept as select 42');
    await host.act('reboot');
    await expect.poll(() => query('select * from kept'), SOON).toBe('42');
    expect(await host.sh('ps -o user= -C postgres | sort -u')).toBe('postgres');
  });

  test('a published port skips a stopped replica', async () => {
    await project.getHosts('api')[1].act('stop');
    for (let index = 0; index < 3; index++) expect(await fetchText(ports.api)).toMatch(/^ip-/);
  });
});

describe.runIf(hasNamespaces())('a services file', () => {
  afterEach(removeProjects);

  test("passes env as text, and finds programs on the caller's PATH under /tmp", async () => {
    const prefix = mkdtempSync(join(tmpdir(), 'squall-venv-'));
    directories.push(prefix);
    mkdirSync(join(prefix, 'bin'));
    writeFileSync(join(prefix, 'data'), 'from the prefix');
    writeFileSync(join(prefix, 'bin/tool'), '#!/bin/sh\ncat "${0%/*}/../data"', { mode: 0o755 });
    vi.stubEnv('PATH', `${prefix}/bin:${process.env.PATH}`);
    const env = { TEXT: `a 'b' "c" $(id) \`id\` \\n\n$HOME`, EMPTY: '' };
    const command = `touch ~/file && printf '%s|%s|' "$TEXT" "\${EMPTY-unset}"; tool; sleep 600`;
    const { readLog } = await startProject(createProject({ worker: { command, env } }));
    expect(readLog('worker')).toBe(`${env.TEXT}||from the prefix`);
  });

  test('resolves a name whose answer does not fit a UDP response', async () => {
    const { getHosts } = await startProject(createProject({ worker: { command: 'sleep 600', replicas: 20 } }));
    const addresses = await getHosts(null)[0].sh('getent ahosts worker.internal | grep STREAM | cut -d" " -f1');
    expect(addresses.split('\n').sort()).toEqual(
      getHosts('worker')
        .map(({ address }) => address)
        .sort(),
    );
  });

  test.each([
    ['is not found', { command: 'no-such-program' }, /exited with code 127\. Output:\n.*no-such-program: not found/],
    [
      'crashes',
      { command: 'echo no config >&2; exit 3', port: 80 },
      /code 3 \(\d+ attempts\)\. Output:\n {2}no config/,
    ],
    ['never listens', { command: 'sleep 600', port: 80, 'start-timeout': '3s' }, /port 80 within \d+s\. It wrote no/],
    ['listens on loopback', { command: NODE_SERVER, port: 80, env: { BIND: '127.0.0.1' } }, /only on loopback/],
  ])('reports a service that %s, and leaves nothing running', async (_, service, expected) => {
    const marker = `sleep 600.${process.pid}`;
    const directory = createProject({ healthy: { command: marker }, broken: service });
    const error = await startProject(directory).catch((thrown) => thrown);
    expect(error.message).toContain('Service broken did not start');
    expect(error.message).toMatch(expected);
    expect(await findHosts(getSandboxDirectory(directory))).toBeUndefined();
    expect(processesWith(`600.${process.pid}`)).toEqual([]);
  });

  test('refuses a port that is in use, published or on process trees', async () => {
    await using server = await listenOn('127.0.0.1', 0);
    const { port } = server.address();
    const published = createProject({ api: { command: NODE_SERVER, port: 80, publish: port } });
    await expect(startProject(published)).rejects.toThrow(`api on 127.0.0.1:${port}: the port is in use`);
    const shared = createProject({ api: { command: NODE_SERVER, port } });
    await expect(startProject(shared, 'processes')).rejects.toThrow(`port ${port} is in use`);
  });

  test.each([
    [{ port: 9000, replicas: 2 }, 'its 2 replicas would share port 9000'],
    [{ env: { URL: 'http://api.internal' } }, 'api.internal, which does not resolve'],
    [{ user: 'daemon' }, 'it runs as the user daemon'],
  ])('on process trees refuses %j', async (keys, expected) => {
    const directory = createProject({ api: { command: 'sleep 600', ...keys } });
    await expect(startProject(directory, 'processes')).rejects.toThrow(expected);
  });

  test('on process trees runs a single replica in a copy of its directory', async () => {
    const [port, publish] = [await findFreePort('127.0.0.1'), await findFreePort('127.0.0.1')];
    const api = { command: `rm input && ${NODE_SERVER}`, port, publish, env: { BIND: '127.0.0.1' } };
    const directory = createProject({ api }, { input: 'text' });
    await startProject(directory, 'processes');
    expect(await fetchText(publish)).toMatch(/^\d+$/);
    expect(readFileSync(join(directory, 'input'), 'utf8')).toBe('text');
  });
});
