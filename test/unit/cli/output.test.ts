import { parse } from 'csv-parse/sync';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { exportFormats } from '../../../cli/audit/formats.ts';
import { render, style, toJson } from '../../../cli/output.ts';
import { BLOCKING, exitCodeOf } from '../../../cli/run/exit-code.ts';
import { junit } from '../../../cli/run/junit.ts';
import { columns } from '../../../cli/table.ts';
import { liveLines } from '../../../cli/views/live.ts';
import { detailLines, scoreLines } from '../../../cli/views/results.ts';
import { runLines } from '../../../cli/views/run.ts';
import { START, sampleRun } from './sample-run.ts';

const awkward = fc.string({ unit: fc.constantFrom(...'\u001B\u009B\u0007\r\b\u202E\uFDD0[]31m;:a订') });

test('outside text never reaches the terminal as a control, in words or in JSON', async () => {
  const property = fc.property(awkward, (text) => {
    expect(render(text, true)).not.toMatch(/[\p{Cc}\u202E]/u);
    expect(toJson(text)).not.toMatch(/[\p{Cc}\u202E]/u);
    expect(JSON.parse(toJson(text))).toBe(text);
  });
  await fc.assert(property, { seed: 1 });
});

test('our own colours pass, and only when asked for', () => {
  expect(render(style.red('\u001B[8mx'), true)).toBe('\u001B[31m\\u001b[8mx\u001B[39m');
  expect(render(style.red('x'), false)).toBe('x');
});

test('columns line up whatever their colour, width or line breaks', () => {
  const lines = columns([
    [style.red('订单'), 'a'],
    ['x\ny', 'b'],
  ]);
  expect(lines.map((line) => render(line, false))).toEqual(['订单  a', 'x y   b']);
});

test.each([
  ['passed', 'confirmed', BLOCKING, 0],
  ['failed', 'confirmed', BLOCKING, 1],
  ['inconclusive', 'confirmed', BLOCKING, 3],
  ['refused', 'confirmed', ['failed'], 0],
  ['passed', 'unconfirmed', BLOCKING, 4],
  ['failed', 'unconfirmed', [], 4],
])('%s with clean-up %s, failing on %j, exits %i', (verdict, cleanup, failOn, code) => {
  expect(exitCodeOf({ verdict, cleanup }, failOn)).toBe(code);
});

test('JUnit agrees with the exit code and keeps text as text', () => {
  const xml = junit(sampleRun('<b>"\u0000'), BLOCKING);
  expect(xml).toContain('tests="2" failures="1" errors="0"');
  expect(xml).not.toMatch(/<b>|\0/);
  expect(junit(sampleRun(), [])).toContain('failures="0" errors="0" skipped="1"');
  expect(junit(sampleRun('x', { verdict: 'passed', cleanup: 'unconfirmed' }), [])).toContain('failures="0" errors="1"');
});

test('CSV cells are not formulas, and the detail survives', () => {
  const detail = { reason: 'a "b",\nc' };
  const record = {
    at: START,
    chain: 'system',
    sequence: 1,
    key: '-1',
    action: '+a',
    actor: '=A1',
    apps: ['@x'],
    detail,
  };
  const { head, line } = exportFormats.csv;
  const [row] = parse(head + line({ ...record, previousHash: '', hash: 'h' }), { columns: true });
  expect(row).toMatchObject({ key: "'-1", action: "'+a", actor: "'=A1", apps: "'@x" });
  expect(JSON.parse(row.detail)).toEqual(detail);
});

test('among many hosts, the one that is not clean is shown', () => {
  const run = sampleRun('orders', { cleanup: 'unconfirmed' });
  const { hosts } = run.steps[0];
  for (let n = 2; n < 500; n++) hosts[`i-${n}`] = hosts['i-1'];
  hosts['i-500'] = { cleanup: { state: 'dirty', left: ['nft table squall'] } };
  const text = render(runLines(run).join('\n'), false);
  expect(text).toMatch(/i-500 +left behind: nft table squall/);
  expect(text).toContain('and 489 more, all clean');
  expect(text).toContain('UNCONFIRMED');
});

test('the live panel counts down the fault', () => {
  const lines = liveLines(sampleRun('orders', { phase: 'holding' }), START + 32_000);
  expect(render(lines[1], false)).toMatch(/━{6}─{18} +1m30s left/);
});

test("the table of scores shortens the untried faults, and one app's details list them all", () => {
  const service = { app: 'orders', score: 90, trend: [], regressions: [], neverTried: ['a', 'b', 'c', 'd', 'last'] };
  expect(scoreLines([service]).join()).toContain('a, b, c and 2 more');
  expect(detailLines(service).join()).toContain('last');
});
