import { spawnSync } from 'node:child_process';
import { globSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { catalogue } from '../../shared/faults/catalogue.ts';
import { packagePath } from '../../shared/package-path.ts';
import { type Row, row } from '../row.ts';

export interface FaultTimes {
  type: string;
  /** Where it ran, if not on a namespace host. */
  place?: string;
  effectMs?: number;
  /** In place of `effectMs`, when the agent gave up waiting for proof before it reported. */
  unprovenMs?: number;
  undoMs?: number;
  /** In place of `undoMs`, for a fault that has nothing to undo. */
  recoveryMs?: number;
}

const SPANS = [
  ['effectMs', 'command until the effect is reported'],
  ['unprovenMs', 'command until the injection is reported, with no proof yet'],
  ['undoMs', 'stop until the undo is confirmed'],
  ['recoveryMs', 'command until the target is back'],
] as const;

/**
 * Runs the tests' own fault rows, with bench/support/timed-suite.js in place of the suite that judges them.
 * Faults that have no such row are in bench/support/*.timed.js.
 */
export async function rows(): Promise<Row[]> {
  const cwd = packagePath();
  const files = globSync('test/{agent,faults,guest}/**/*.test.ts', { cwd }).filter((file) =>
    readFileSync(join(cwd, file), 'utf8').includes('faultSuite('),
  );
  const dir = mkdtempSync(join(tmpdir(), 'squall-bench-'));
  const results = join(dir, 'times.jsonl');
  writeFileSync(results, '');
  const vitest = [packagePath('node_modules/vitest/vitest.mjs'), 'run', '--config', 'bench/support/vitest.config.ts'];
  const env = { ...process.env, SQUALL_FAULT_TIMES: results };
  const { status } = spawnSync(process.execPath, [...vitest, ...files, '.timed.js'], {
    cwd,
    env,
    stdio: ['ignore', 2, 2],
  });
  const lines = readFileSync(results, 'utf8').split('\n').filter(Boolean);
  rmSync(dir, { recursive: true });

  const times = lines.map((line) => JSON.parse(line) as FaultTimes);
  const missing = catalogue.map(({ type }) => type).filter((type) => !times.some((one) => one.type === type));
  if (missing.length > 0) console.error(`These faults were not timed: ${missing.join(', ')}`);
  if (status !== 0 || missing.length > 0) process.exitCode = 1;
  return times
    .sort((a, b) => a.type.localeCompare(b.type))
    .flatMap(({ type, place, ...spans }) =>
      SPANS.flatMap(([key, words]) => {
        const ms = spans[key];
        return ms === undefined ? [] : row(`${type}${place ? ` ${place}` : ''}: ${words}, ms`, ms);
      }),
    );
}
