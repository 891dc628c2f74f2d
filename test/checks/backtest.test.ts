import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';

const folder = mkdtempSync(join(tmpdir(), 'squall-backtest-'));
afterAll(() => rmSync(folder, { recursive: true }));

const rows = Array.from({ length: 48 }, (_, n) => {
  return `${new Date(Date.UTC(2027, 0, 1, 0, 2 + 5 * n)).toISOString()},${n === 31 || n === 32 ? 200 : 100}`;
});
writeFileSync(join(folder, 'p99.csv'), ['timestamp,value', ...rows].join('\n'));
writeFileSync(join(folder, 'bad.csv'), ['timestamp,value', rows[0], 'soon,1'].join('\n'));
writeFileSync(
  join(folder, 'slow.yaml'),
  `id: slow
target: { app: orders, instance: 1 }
faults: [{ type: noop, args: { duration: 30m } }]
observability:
  assertion: [{ metric: p99, baseline: +20%, for: 10m }, { alarm: slow }]
`,
);

function backtest(...args) {
  const main = join(import.meta.dirname, '../../cli/main.ts');
  const options = { cwd: folder, encoding: 'utf8', env: { ...process.env, SQUALL_SANDBOX: '' } };
  return spawnSync(process.execPath, [main, 'backtest', 'slow.yaml', ...args], options);
}

test('replays a file with no policy and no AWS', () => {
  const { stdout, status } = backtest('--metric', 'p99=p99.csv', '--json');
  const { windows, notes, inconclusivePercent } = JSON.parse(stdout);
  expect(status).toBe(0);
  expect(inconclusivePercent).toBe(12.5);
  expect(windows.map(({ state }) => state[0]).join('')).toBe('uhhhhbhh');
  expect(windows[5]).toMatchObject({
    start: '2027-01-01T02:32:00.000Z',
    end: '2027-01-01T03:02:00.000Z',
    breached: true,
  });
  expect(notes).toEqual([expect.stringContaining('an alarm has no past points')]);
});

test('says how often it would have failed, and what it can detect', () => {
  const { stdout } = backtest('--metric', 'p99=p99.csv', '--from', '2027-01-01T01:00');
  expect(stdout).toContain('it would have failed in 1 of 6 windows');
  expect(stdout).toContain('inconclusive in 0 of 6 windows');
  expect(stdout).toContain('detects a rise of 20%');
});

test.each([
  ['p98=p99.csv', 'No assertion of slow.yaml checks p98'],
  ['p99=bad.csv', 'bad.csv: line 3: "soon": not a time'],
])('refuses --metric %s', (pair, message) => {
  expect(backtest('--metric', pair)).toMatchObject({ status: 2, stderr: expect.stringContaining(message) });
});
