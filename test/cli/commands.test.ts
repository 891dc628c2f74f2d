import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, test } from 'vitest';
import { packagePath } from '../../shared/package-path.ts';
import { memoryDeployment } from './memory-deployment.ts';

let deployment: Awaited<ReturnType<typeof memoryDeployment>>;
beforeEach(async () => {
  deployment = await memoryDeployment();
});
afterEach(() => deployment.close());

function start(line) {
  const env = { ...process.env, SQUALL_SANDBOX: deployment.folder, NO_COLOR: '1' };
  const child = spawn(process.execPath, [packagePath('bin/squall'), ...line.split(' ')], {
    cwd: deployment.folder,
    env,
  });
  const seen = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) child[name].on('data', (chunk) => (seen[name] += chunk));
  const done = once(child, 'close').then(([code]) => ({ code, ...seen }));
  const says = (words) => expect.poll(() => seen.stdout + seen.stderr, { timeout: 30_000 }).toContain(words);
  return { child, done, says };
}

const squall = (line) => start(line).done;
const json = async (line) => JSON.parse((await squall(`${line} --json`)).stdout);
const read = (name) => readFileSync(join(deployment.folder, name), 'utf8');

function writeTemplate(id, duration, more = {}) {
  const template = {
    id,
    target: { app: 'orders', instance: 1 },
    schedule: { cron: '0 3 * * 0' },
    faults: [{ type: 'cpu-stress', args: { duration } }],
    observability: { guards: [{ http: 'http://${target.address}:8080/health' }] },
    ...more,
  };
  writeFileSync(join(deployment.folder, `${id}.yaml`), JSON.stringify(template));
}

test('a template goes from apply to an approved schedule, a report and an audit', async () => {
  writeTemplate('good', '1s');
  writeTemplate('bad', 'soon');
  expect(await squall('apply good.yaml bad.yaml')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('bad.yaml:1:'),
  });
  expect(await json('templates list')).toEqual([]);
  expect((await squall('apply good.yaml')).stdout).toContain('squall approve good');

  const run = await json('run good --junit junit.xml');
  expect(run).toMatchObject({ verdict: 'passed', cleanup: 'confirmed' });
  expect(read('junit.xml')).toContain('tests="2" failures="0" errors="0"');
  expect(await json('approve nothing good')).toMatchObject([
    { id: 'nothing', error: {} },
    { id: 'good', blockers: [] },
  ]);

  expect((await squall(`runs abort ${run.id}`)).stderr).toContain('nothing left to abort');
  const { files } = await json(`runs report ${run.id}`);
  expect(files.map(read)).toEqual([expect.stringContaining('<strong>passed'), expect.stringContaining('**PASSED**')]);
  const { stdout } = await squall(`audit export --run ${run.id}`);
  expect(
    stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line).action),
  ).toContain('verdict');
});

test('apply warns of an exclusive-with that names no template', async () => {
  writeTemplate('first', '1s');
  writeTemplate('second', '2s', { 'exclusive-with': ['first', 'frist'] });
  await squall('apply first.yaml');
  expect(await squall('apply second.yaml')).toMatchObject({
    code: 0,
    stderr: 'warning: second is exclusive-with "frist", but no such template is applied.\n',
  });
});

test('Ctrl-C during an outage aborts the run once the API is back, and waits for clean-up', async () => {
  writeTemplate('long', '5m');
  const run = start('run long.yaml --json');
  await run.says('told to inject');
  deployment.apiDown = true;
  await run.says('Still trying');
  run.child.kill('SIGINT');
  await run.says('Aborting');
  deployment.apiDown = false;
  const { code, stdout } = await run.done;
  expect([code, JSON.parse(stdout)]).toMatchObject([3, { verdict: 'aborted', cleanup: 'confirmed' }]);
});

test('kill works without the API', async () => {
  const { id } = await json('inject noop --app orders --instance 1 --duration 5m --detach');
  deployment.apiDown = true;
  expect(await json('kill --reason drill')).toMatchObject({
    via: 'lambda',
    runs: [id],
    killSwitch: { reason: 'drill' },
  });
  deployment.apiDown = false;
  expect(await json(`runs show ${id} --follow`)).toMatchObject({ code: 'kill-switch', cleanup: 'confirmed' });
});

test('a closed pipe changes neither the run nor the exit code', async () => {
  writeTemplate('short', '1s');
  const run = start('run short.yaml');
  run.child.stdout.destroy();
  expect(await run.done).toMatchObject({ code: 0, stderr: '' });
});

test.each([
  ['rn', 'Did you mean'],
  ['runs show nothing', 'no run'],
  ['run x --fail-on never', 'failed,inconclusive'],
  ['inject cpu-stress --app orders --instance 1 --duration 1s --load 400%', '--load 400%: the most allowed is 100%'],
])('squall %s exits 2 with JSON', async (line, words) => {
  const { code, stdout } = await squall(`${line} --json`);
  expect([code, JSON.parse(stdout).error.message]).toEqual([2, expect.stringContaining(words)]);
});
