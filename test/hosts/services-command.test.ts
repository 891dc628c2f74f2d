import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { findFreePort, listenOn } from '../../sandbox/services/ports.ts';
import { packagePath } from '../../shared/package-path.ts';
import { startSandbox, type TestSandbox } from '../support/sandbox.ts';
import { hasNamespaces } from './observe.ts';

describe.runIf(hasNamespaces())('sandbox up --services, with the example', () => {
  let sandbox: TestSandbox;
  let directory: string;
  let file: string;
  let port: number;
  const editFile = (pattern, replacement) =>
    writeFileSync(file, readFileSync(file, 'utf8').replace(pattern, replacement));
  const getStatus = async () => JSON.parse((await sandbox.cli('sandbox', 'status', '--json')).stdout);
  const getProduct = async () =>
    (await fetch(`http://127.0.0.1:${port}/products/1`, { headers: { connection: 'close' } })).json();

  beforeAll(async () => {
    directory = mkdtempSync(join(tmpdir(), 'squall-example-'));
    cpSync(packagePath('examples/services'), directory, { recursive: true });
    file = join(directory, 'services.yaml');
    port = await findFreePort('127.0.0.1');
    editFile('port: 9000', `port: 9000\n    publish: ${port}`);
    sandbox = await startSandbox({ services: file });
  });
  afterAll(async () => {
    await sandbox?.stop();
    rmSync(directory, { recursive: true });
  });

  test('status, exec and logs know the services by name', async () => {
    expect(await getProduct()).toEqual({ id: 1, quantity: 7 });
    const { hosts, services } = await getStatus();
    expect(hosts.map(({ service }) => service)).toEqual([null, 'api', 'api', 'api', 'inventory']);
    expect(services[0]).toMatchObject({ name: 'api', host: 'api.internal', port: 9000, publish: port });
    const { stdout } = await sandbox.cli('sandbox', 'exec', 'api', '--', 'hostname');
    expect(stdout.trim()).toBe(await sandbox.getHosts('api')[0].sh('hostname'));
    expect((await sandbox.cli('sandbox', 'logs', 'inventory')).stdout).toBe('inventory is listening on port 9001\n');
    expect(await sandbox.cli('sandbox', 'logs', 'unknown')).toMatchObject({ code: 2 });
    expect(await sandbox.cli('sandbox', 'up', '--hosts', '2')).toMatchObject({ code: 2 });
  });

  test('the default policy allows a fault on the only replica', async () => {
    const runId = await sandbox.start({
      id: 'inventory-paused',
      target: { app: 'inventory', percent: '100%' },
      faults: [{ type: 'process-pause', args: { process: 'inventory.js', duration: '30s' } }],
      observability: { guards: [{ http: 'http://api.internal:9000/products/1' }] },
    });
    const run = await sandbox.ended(runId);
    expect(run).toMatchObject({ verdict: 'failed', cleanup: 'confirmed' });
  });

  test('the planner prefers the probe host to an untouched replica', async () => {
    const template = sandbox.file({
      id: 'api-stopped',
      target: { app: 'api', instance: 1 },
      faults: [{ type: 'ec2-stop', args: { duration: '30s' } }],
      observability: { guards: [{ http: 'http://api.internal:9000/products/1' }] },
    });
    const { stdout } = await sandbox.cli('plan', template, '--json');
    expect(JSON.parse(stdout), stdout).toMatchObject({ plan: { watcher: { id: sandbox.getHosts(null)[0].id } } });
  });

  test('up keeps the hosts while the file is unchanged or invalid, or its new port is in use', async () => {
    const { hosts } = await getStatus();
    const text = readFileSync(file, 'utf8');
    expect(await sandbox.cli('sandbox', 'up', '--services', file)).toMatchObject({ code: 0 });
    editFile('replicas: 3', 'replicas: many');
    expect(await sandbox.cli('sandbox', 'up')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(`${file}:5:`),
    });
    await using server = await listenOn('127.0.0.1', 0);
    writeFileSync(file, text.replace(/publish: \d+/, `publish: ${server.address().port}`));
    expect(await sandbox.cli('sandbox', 'up')).toMatchObject({ code: 2, stderr: expect.stringContaining('in use') });
    writeFileSync(file, text);
    expect((await getStatus()).hosts).toEqual(hosts);
  });

  test('a broken change stops the sandbox, and the corrected file starts it with its runs', async () => {
    editFile('node api.js', 'nod api.js');
    expect(await sandbox.cli('sandbox', 'up')).toMatchObject({ code: 2, stderr: expect.stringContaining('nod: not') });
    expect(await getStatus()).toMatchObject({ controlPlanePid: null, hosts: [] });
    editFile('nod api.js', 'node api.js');
    editFile('replicas: 3', 'replicas: 1');
    expect(await sandbox.cli('sandbox', 'up')).toMatchObject({ code: 0 });
    expect((await getStatus()).hosts.map(({ service }) => service)).toEqual([null, 'api', 'inventory']);
    expect(await getProduct()).toEqual({ id: 1, quantity: 7 });
    expect((await sandbox.api('listRuns', {})).items).toHaveLength(1);
  });
});
