import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterEach, beforeEach, expect, it } from 'vitest';
import { packagePath } from '../../shared/package-path.ts';
import { parseTemplates } from '../../shared/template/parse.ts';
import { POLICY, whole } from '../unit/template/support.ts';

let folder = '';
beforeEach(() => {
  folder = mkdtempSync(join(tmpdir(), 'squall-offline-'));
});
afterEach(() => rmSync(folder, { recursive: true }));

function write(file, text) {
  mkdirSync(dirname(join(folder, file)), { recursive: true });
  writeFileSync(join(folder, file), text);
}

function squall(words, sandbox = '', input = '') {
  const options = { cwd: folder, input, encoding: 'utf8', env: { ...process.env, SQUALL_SANDBOX: sandbox } };
  const { status, stdout, stderr } = spawnSync(process.execPath, [packagePath('bin/squall'), ...words], options);
  return { status, stdout, stderr, json: words.includes('--json') ? JSON.parse(stdout) : undefined };
}

it('validates a folder against its squall.yaml, and finds an id in two files', () => {
  write('chaos/squall.yaml', POLICY);
  write('chaos/a.yaml', whole('observability: { metrics: orders-p99 }'));
  expect(squall(['validate', 'chaos', 'chaos/a.yaml', '--json'])).toMatchObject({
    status: 0,
    json: { templates: [{ id: 't' }], warnings: [] },
  });
  write('chaos/more/b.yml', whole('observability: { metrics: orders-p98 }'));
  const { status, stderr } = squall(['validate', 'chaos']);
  expect(status).toBe(2);
  expect(stderr).toContain('chaos/more/b.yml:1:27: observability.metrics = "orders-p98": unknown metric');
  expect(stderr).toContain('another template in chaos/a.yaml has this id');
});

it("uses the working folder's policy, else the sandbox's, else none", () => {
  write('t.yaml', whole('observability: { metrics: other }'));
  write('box/squall.yaml', POLICY);
  expect(squall(['validate', 't.yaml'])).toMatchObject({ status: 0, stderr: expect.stringContaining('not checked') });
  expect(squall(['validate', 't.yaml'], 'box')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('unknown metric'),
  });
  write('squall.yaml', 'preset: prod');
  expect(squall(['validate', 't.yaml', '--json'], 'box').json.error.problems).toMatchObject([
    { file: 'squall.yaml', value: 'prod' },
  ]);
});

it('refuses a misspelt variable and a missing file', () => {
  write('t.yaml', whole('vars: { env: test }'));
  expect(squall(['validate', 't.yaml', '--var', 'evn=prod'])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('"env"'),
  });
  expect(squall(['validate', 'none.yaml'])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('no such file'),
  });
});

it('previews a schedule, and marks what a blackout would skip', () => {
  write('t.yaml', whole('schedule: { cron: 30 2 * * * America/New_York, blackouts: { days: mon } }'));
  const words = ['schedule', 'next', 't.yaml', '--from', '2027-03-13', '--count', '2'];
  expect(squall([...words, '--json']).json).toEqual(['2027-03-13T07:30:00.000Z', '2027-03-15T06:30:00.000Z']);
  expect(squall(words).stdout).toMatch(/07:30:00Z\s*\n.*Mon 2027-03-15 02:30 -04:00.*skipped: blackout/);
});

it.each(['orders', '订单: "a" #1'])('starts a valid project for the app %s, and overwrites nothing', (app) => {
  const { template } = squall(['init', '--app', app, '--json']).json;
  expect(squall(['validate', '.', '--json']).json).toMatchObject({
    templates: [{ file: template }],
    policies: ['squall.yaml'],
  });
  expect(readFileSync(join(folder, '.squall/.gitignore'), 'utf8')).toBe('/sandbox/\n');
  write(template, 'mine');
  expect(squall(['init', '--app', app, '--json']).json.kept).toEqual(['squall.yaml', template]);
  expect(readFileSync(join(folder, template), 'utf8')).toBe('mine');
});

it.each([
  [[], 'http://orders.internal/', 'http://orders.internal/', '8080'],
  [['--port', '9000'], 'http://orders.internal:9000/', 'http://orders.internal:9000/', '9000'],
  [
    ['--url', 'http://api.internal:9000/a?b=1'],
    'http://api.internal:9000/a?b=1',
    'http://api.internal:9000/a?b=1',
    '9000',
  ],
  [['--health', 'https://shop.internal/up'], 'https://shop.internal/', 'https://shop.internal/up', '8080'],
  [['--health', 'http://${target.address}:3000/up'], 'http://orders.internal/', 'http://orders.internal/up', '3000'],
])('init %j writes generated traffic, a guard and a fault on the port', (options, url, guardUrl, port) => {
  const { template } = squall(['init', ...options, '--json']).json;
  const source = { file: template, text: readFileSync(join(folder, template), 'utf8'), vars: {} };
  expect(parseTemplates(source, undefined).templates).toMatchObject([
    { traffic: { requests: [{ url }] }, guards: [{ url: guardUrl }], steps: [[{ args: { port } }]] },
  ]);
});

it.each(['--url', '--health', '--port'])('init names %s when its value is invalid', (option) => {
  expect(squall(['init', option, 'orders'])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining(`${option}: `),
  });
});

it('does not hold a template to the squall.yaml of the folder beside it', () => {
  write('chaos/one/squall.yaml', POLICY);
  write('chaos/two/a.yaml', whole('observability: { metrics: other-p99 }'));
  expect(squall(['validate', 'chaos']).status).toBe(0);
  expect(squall(['validate', 'chaos/one/squall.yaml', 'chaos/two']).stderr).toContain('unknown metric');
});

it('imports what it can of a folder, as files that validate, and never overwrites', () => {
  write('old/a.sh', 'blade create cpu load --timeout 30\nblade create file delete --filepath /a\n');
  write('old/more/b.txt', 'blade create cpu load\n');
  symlinkSync('nowhere', join(folder, 'old/lost.yaml'));
  const { status, stdout, stderr } = squall(['import', 'old', 'old/a.sh', '--out', 'new']);
  expect([status, stdout]).toEqual([2, '']);
  expect(stderr).toMatch(/refused old\/a.sh:2\n.*"file delete".*1 imported, 1 imported with changes, 2 refused/s);
  expect(stderr).toContain('refused old/lost.yaml:1\n  Cannot read old/lost.yaml: no such file');
  expect(
    squall(['validate', 'new', '--json'])
      .json.templates.map(({ id }) => id)
      .sort(),
  ).toEqual(['cpu-load', 'cpu-load-2']);
  write('new/cpu-load.yaml', 'edited');
  expect(squall(['import', 'old', '--out', 'new']).stderr).toContain('Nothing was written');
  expect(readFileSync(join(folder, 'new/cpu-load.yaml'), 'utf8')).toBe('edited');
});

it('imports standard input to standard output', () => {
  const { status, stdout } = squall(['import', '-'], '', 'blade c cpu load\nblade c mem load --mem-percent 50\n');
  write('both.yaml', stdout);
  expect([status, squall(['validate', 'both.yaml', '--json']).json.templates.length]).toEqual([0, 2]);
});

it('completes commands, options and faults in bash', () => {
  const script = `squall() { "$NODE" "$SQUALL" "$@"; }
    source <(squall completion bash)
    tab() { COMP_WORDS=(squall "$@"); COMP_CWORD=$#; _squall; echo "\${COMPREPLY[*]}"; }
    tab imp; tab import --o; tab inject cpu-s; tab completion z`;
  const env = { ...process.env, NODE: process.execPath, SQUALL: packagePath('bin/squall') };
  expect(spawnSync('bash', ['-c', script], { env, encoding: 'utf8' }).stdout).toBe('import\n--out\ncpu-stress\nzsh\n');
});

it("names an argument's choices once", () => {
  expect(squall(['faults', 'pod-kill']).stdout).not.toContain('One of');
  expect(squall(['faults', 'process-kill']).stdout).toContain('One of KILL, TERM');
});

it('advises unsetting SQUALL_SANDBOX only when it is set', () => {
  expect(squall(['sandbox', 'status']).stderr).toContain('or set SQUALL_SANDBOX');
  expect(squall(['sandbox', 'status'], 'gone').stderr).toContain('or unset SQUALL_SANDBOX');
});
