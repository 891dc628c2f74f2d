import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { dump } from 'js-yaml';
import { median } from 'simple-statistics';
import { SANDBOX_POLICY } from '../../sandbox/shop/policy.ts';
import { packagePath } from '../../shared/package-path.ts';
import { type Row, row } from '../row.ts';
import { CHAOS, freezeExperiment, healthProbe, installChaosToolkit, PYTHON } from '../support/chaos-toolkit.ts';
import { freezeTemplate } from '../support/templates.ts';

const ROUNDS = 11;
const HEALTH = 'http://orders.internal/health';

// `chaos validate` takes one file, so many are checked through the same two calls in one process.
const VALIDATE_ALL = `
import glob
from chaoslib.experiment import ensure_experiment_is_valid
from chaoslib.loader import load_experiment
for file in glob.glob('theirs/*.yaml'): ensure_experiment_is_valid(load_experiment(file))`;

/** The same experiment in each tool's YAML: one fault, its undo and one health check. Ours also reads squall.yaml. */
function writeFiles(dir: string): void {
  const write = (path: string, content: object): void => writeFileSync(join(dir, path), dump(content));
  for (const folder of ['ours', 'theirs']) mkdirSync(join(dir, folder));
  writeFileSync(join(dir, 'squall.yaml'), SANDBOX_POLICY);
  for (let index = 0; index < 100; index++) {
    const id = `freeze-${index}`;
    write(`ours/${index}.yaml`, freezeTemplate('1m', { id, observability: { guards: [{ http: HEALTH }] } }));
    const hypothesis = { title: 'healthy', probes: [healthProbe(HEALTH)] };
    write(`theirs/${index}.yaml`, {
      ...freezeExperiment(2 ** 30, 60),
      title: id,
      'steady-state-hypothesis': hypothesis,
    });
  }
}

/** The commands take turns, so that a busy moment slows them alike. The first round only fills caches. */
function medianTimes(commands: string[][], cwd: string): number[] {
  const env = { ...process.env, PYTHONPATH: packagePath('bench/support'), PYTHONDONTWRITEBYTECODE: '1' };
  const time = ([program = '', ...args]: string[]): number => {
    const from = performance.now();
    execFileSync(program, args, { cwd, env, stdio: 'pipe' });
    return performance.now() - from;
  };
  const rounds = Array.from({ length: ROUNDS + 1 }, () => commands.map(time)).slice(1);
  return commands.map((_, index) => median(rounds.map((round) => round[index] as number)));
}

export async function rows(): Promise<Row[]> {
  const hasPeer = installChaosToolkit();
  const dir = mkdtempSync(join(tmpdir(), 'squall-bench-'));
  const compare = (what: string, path: string, theirs: string[]): Row => {
    const ours = [process.execPath, packagePath('bin/squall'), 'validate', path];
    const [ms = 0, peer] = medianTimes(hasPeer ? [ours, theirs] : [ours], dir);
    const met = peer === undefined ? undefined : ms <= peer / 2;
    return row(`Validate ${what}, ms`, ms, { peer, goal: "at most half of Chaos Toolkit's", met });
  };
  try {
    writeFiles(dir);
    return [
      compare('1 template', 'ours/0.yaml', [...CHAOS, 'validate', 'theirs/0.yaml']),
      compare('100 templates', 'ours', [PYTHON, '-c', VALIDATE_ALL]),
    ];
  } finally {
    rmSync(dir, { recursive: true, force: true });
  }
}
