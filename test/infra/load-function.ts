import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { packagePath } from '../../shared/package-path.ts';

async function printedBy(script, args, variables = {}) {
  const env = { ...process.env, ...variables };
  const { stdout } = await promisify(execFile)(process.execPath, ['--input-type=module', '-e', script, ...args], {
    env,
  });
  return JSON.parse(stdout);
}

/** Starts a bundle as Lambda would, in a process of its own. */
export function loadFunction(folder, variables) {
  const script = 'console.log(JSON.stringify({ parameters: (await import(process.argv[1])).handler.length }))';
  return printedBy(script, [join(folder, 'index.mjs')], variables);
}

export function gaugeLine(deployment, name) {
  const script = '(await import(process.argv[1])).embeddedGauges(process.argv[2]).record(process.argv[3], 1)';
  return printedBy(script, [packagePath('shared/aws/gauges.ts'), deployment, name]);
}
