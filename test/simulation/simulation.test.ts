import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { build } from 'esbuild';
import { afterAll, expect, test } from 'vitest';
import { packagePath } from '../../shared/package-path.ts';

const folder = mkdtempSync(join(tmpdir(), 'squall-simulation-'));
afterAll(() => rmSync(folder, { recursive: true }));

/** The simulation over the real source, with at most one edit made to it on the way in. */
async function simulation(name, edit) {
  const outfile = join(folder, `${name.replaceAll(' ', '-')}.mjs`);
  const plant = ({ onLoad }) =>
    onLoad({ filter: new RegExp(`${edit.file}$`) }, ({ path }) => {
      const source = readFileSync(path, 'utf8');
      expect(source).toContain(edit.from);
      return { contents: source.replace(edit.from, edit.to), loader: 'ts' };
    });
  await build({
    entryPoints: [packagePath('test/simulation/simulate.ts')],
    outfile,
    bundle: true,
    platform: 'node',
    format: 'esm',
    banner: { js: "import{createRequire as r}from'node:module';const require=r(import.meta.url);" },
    plugins: edit ? [{ name, setup: plant }] : [],
  });
  return (await import(pathToFileURL(outfile).href)).simulateSeeds;
}

test('every rule holds for 500 seeds, which reach every verdict', { timeout: 300_000 }, async () => {
  const { failure, counts } = await (await simulation('sound'))(1, 500);
  expect(failure).toBeUndefined();
  const reached = ['passed', 'failed', 'inconclusive', 'aborted', 'refused', 'error', 'quarantine', 'crash', 'twice'];
  expect(Object.keys(counts)).toEqual(expect.arrayContaining(reached));
});

test.each([
  ['skips the service lock', /rule 4/, 'run/claim.ts', 'if (app) return refused', 'if (false) return refused'],
  ['skips the revert after a stop', /rule [138]/, 'run/finish.ts', 'if (!stopped.result) {', 'if (false) {'],
  ['frees a host that is not confirmed', /rule 8/, 'run/quarantine.ts', ' && !isQuarantined(after, run.id, id)', ''],
  ['renews over a tombstone', /rule [13]/, 'run/lease.ts', ', this.#known?.etag ?? null)', ')'],
  ['injects before it audits', /rule 9/, 'run/hold-task.ts', 'await auditRun(s, run, {', 'void ((_) => _)({'],
  ['trusts an unproven effect', /rule 7/, 'verdict/judge.ts', '({ proven }) => !proven', '() => false'],
  ['passes without exposure', /rule 7.*exposure/, 'verdict/judge.ts', 'findLowExposure(step) ??', ''],
  [
    'passes without observation',
    /rule 7.*observation/,
    'verdict/observation.ts',
    'problems.includes(undefined)',
    'true',
  ],
  ['believes a host that lost its journal', /rule 8/, 'run/evidence.ts', '|| !wasChanged ||', '|| true ||'],
  ['ignores the limits', /rule 6/, 'run/limits.ts', 'mine + others > most', 'false'],
])('it catches a Squall that %s', { timeout: 300_000 }, async (name, rule, file, from, to) => {
  const { failure } = await (await simulation(name, { file, from, to }))(1, 500);
  expect(failure).toMatch(rule);
  expect(failure).toMatch(/^Seed \d+/);
});
