import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { RUNTIME } from '../../shared/documents/runtime.ts';
import { packagePath } from '../../shared/package-path.ts';

const project = mkdtempSync(join(tmpdir(), 'squall-package-'));
const inProject = (...parts) => join(project, ...parts);
const readJson = (...parts) => JSON.parse(readFileSync(inProject(...parts), 'utf8'));

// A user's shell: the machine's own Node and npm, and nothing of the checkout's.
const PATH = process.env.PATH.split(delimiter).filter((folder) => !folder.includes('node_modules'));
const env = { ...process.env, PATH: PATH.join(delimiter), NODE_PATH: '' };

async function run(program, args, cwd = project) {
  const { stdout } = await promisify(execFile)(program, args, { cwd, env }).catch((error) => {
    throw new Error(`${error.message}\n${error.stdout}`);
  });
  return stdout;
}

const squall = async (...args) => JSON.parse(await run(inProject('node_modules/.bin/squall'), [...args, '--json']));

beforeAll(async () => {
  // In place of `prepare`, which may rebuild dist/ under the other tests.
  await run(process.execPath, [packagePath('scripts/build-types.ts')]);
  await run('npm', ['pack', '--ignore-scripts', '--loglevel=error', '--pack-destination', project], packagePath());
  const [tarball] = readdirSync(project);
  // The versions that the checkout has, which npm's cache then holds too.
  const locked = (name) => JSON.parse(readFileSync(packagePath('node_modules', name, 'package.json'), 'utf8')).version;
  const dependencies = Object.fromEntries(['aws-cdk-lib', 'constructs', '@types/node'].map((n) => [n, locked(n)]));
  writeFileSync(inProject('package.json'), JSON.stringify({ private: true, dependencies }));
  await run('npm', [
    'install',
    `./${tarball}`,
    '--ignore-scripts',
    '--prefer-offline',
    '--no-audit',
    '--loglevel=error',
  ]);
}, 600_000);

afterAll(() => rmSync(project, { recursive: true, force: true }));

test('brings no bundled library, and holds their licences', () => {
  expect(existsSync(inProject('node_modules/@kubernetes'))).toBe(false);
  const licences = readFileSync(inProject('node_modules/squall-chaos/dist/THIRD-PARTY-LICENCES.txt'), 'utf8');
  expect(licences).toMatch(/^@kubernetes\/client-node \d.*^mysql2 \d/ms);
});

test('the demo passes one experiment and fails the other', { timeout: 300_000 }, async () => {
  const { runs } = await squall('demo');
  expect(runs).toMatchObject([
    { verdict: 'passed', cleanup: 'confirmed' },
    { verdict: 'failed', cleanup: 'confirmed' },
  ]);
});

test('a dry run synthesises the stack, with the agent and both runtimes', { timeout: 300_000 }, async () => {
  const { resources } = await squall('deploy', '--dry-run', '--out', 'assembly');
  expect(resources['AWS::StepFunctions::StateMachine']).toBe(1);
  const sha256 = (file) => createHash('sha256').update(readFileSync(file)).digest('hex');
  const assets = readdirSync(inProject('assembly')).filter((name) => /^asset\.\w+\.(tgz|cjs)$/.test(name));
  expect(assets.map((name) => sha256(inProject('assembly', name))).sort()).toEqual(
    [...Object.values(RUNTIME.sha256), sha256(packagePath('dist/agent/agent.cjs'))].sort(),
  );
});

const APP = `
import { App, Stack } from 'aws-cdk-lib';
import { AccountRootPrincipal, Role } from 'aws-cdk-lib/aws-iam';
import { Squall, type SquallProps } from 'squall-chaos';

const app = new App({ outdir: 'cdk.out' });
const stack = new Stack(app, 'Mine');
const squall = new Squall(stack, 'Chaos', { runtimes: { x64: 'package.json', arm64: 'package-lock.json' } });
new Role(stack, 'Pipeline', { assumedBy: new AccountRootPrincipal() }).addManagedPolicy(squall.policies.operator);
app.synth();

// @ts-expect-error
squall.policies.administrator;
// @ts-expect-error
squall.functions.unknown;
// @ts-expect-error
export const wrong: SquallProps = { clusterNetwork: { subnetIds: 1 } };
`;

test("the construct has types, and joins the user's own CDK app", async () => {
  expect(await run('npm', ['ls', '--all', '--parseable', 'aws-cdk-lib', 'constructs'])).toMatch(/^(.+\n){2}$/);
  writeFileSync(inProject('app.cts'), APP);
  writeFileSync(inProject('app.mts'), APP);
  const options = ['--strict', '--module', 'node16', '--types', 'node', '--skipLibCheck'];
  await run(process.execPath, [packagePath('node_modules/.bin/tsc'), ...options, 'app.cts', 'app.mts']);

  await run('node', ['app.cjs']);
  const resources = Object.entries(readJson('cdk.out/Mine.template.json').Resources);
  const [, pipeline] = resources.find(([id]) => id.startsWith('Pipeline'));
  expect(pipeline.Properties.ManagedPolicyArns).toEqual([{ Ref: expect.stringMatching(/^ChaosApiOperator/) }]);
  const imported = "import { Squall } from 'squall-chaos'; console.log(Squall.name)";
  expect(await run('node', ['--input-type=module', '--eval', imported])).toBe('Squall\n');
});
