import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { awsSettings } from '../../../cli/aws-settings.ts';
import { completions } from '../../../cli/completion.ts';
import { readSources, readText } from '../../../cli/files.ts';
import { buildProgram } from '../../../cli/program.ts';
import { subjectOf } from '../../../cli/subject.ts';
import { parseTime } from '../../../cli/time-span.ts';

function folderWith(files) {
  const folder = mkdtempSync(join(tmpdir(), 'squall-cli-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

test('a folder gives each template once, without the policy or a byte order mark', () => {
  const folder = folderWith({ 'a.yaml': '\uFEFFid: a', 'sub/b.json': '{}', 'squall.yaml': '', 'notes.md': '' });
  expect(readSources([folder, join(folder, 'a.yaml')]).map(({ text }) => text)).toEqual(['id: a', '{}']);
});

test('a file that cannot be read says why', () => {
  const folder = folderWith({ wide: Buffer.from('\uFEFFid: a', 'utf16le') });
  expect(() => readText(join(folder, 'wide'))).toThrow('is not UTF-8');
  expect(() => readText(join(folder, 'wide'), 4)).toThrow('at most 4');
  expect(() => readSources([folder])).toThrow('holds no templates');
});

test('a mistyped path is not taken for an id, and --var is never ignored', async () => {
  const file = join(folderWith({ 'a.yaml': 'vars: { service: orders }\nid: ${service}' }), 'a.yaml');
  expect(await subjectOf('orders-cpu')).toEqual({ templateId: 'orders-cpu' });
  await expect(subjectOf('orders-cpu.yaml')).rejects.toThrow('no such file');
  await expect(subjectOf('orders-cpu', { a: 'b' })).rejects.toThrow('--var cannot change');
  await expect(subjectOf(file, { servce: 'b' })).rejects.toMatchObject({ remedy: 'Did you mean "service"?' });
});

test('a broken sandbox never falls back to the real account', () => {
  expect(() => awsSettings(folderWith({}))).toThrow('No sandbox');
  expect(() => awsSettings(folderWith({ 'connection.json': '{"region":"us-east-1"}' }))).toThrow('No sandbox');
});

test.each([
  ['2027-01-31', 'start', '2027-01-31T00:00:00Z'],
  ['2027-01-31', 'end', '2027-02-01T00:00:00Z'],
  ['2027-01-31 03:00+08:00', 'end', '2027-01-30T19:00:00Z'],
  ['1d', 'start', '1969-12-31T00:00:00Z'],
])('%s as the %s is %s', (text, edge, expected) => {
  expect(parseTime(text, edge, 0)).toBe(Date.parse(expected));
});

test.each(['2027-02-30', '01/02/2027', '7'])('%s is not a time', (text) => {
  expect(() => parseTime(text, 'start')).toThrow('not a time');
});

test('completion follows the commands, and every fault has flags that clash with none of ours', async () => {
  const program = await buildProgram((name) => ['audit', 'inject', 'faults'].includes(name));
  expect(completions(program, ['ru'])).toEqual(['run', 'runs']);
  expect(completions(program, ['audit', 'export', '--format', ''])).toEqual(['jsonl', 'csv']);
  expect(completions(program, ['inject', 'cpu-stress', '--lo'])).toEqual(['--load']);
  expect(completions(program, ['faults', 'noo'])).toEqual(['noop']);
  expect(completions(program, ['audit', 'export', '--out', ''])).toEqual([]);
});
