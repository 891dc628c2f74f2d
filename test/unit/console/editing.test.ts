import * as fc from 'fast-check';
import { expect, it } from 'vitest';
import { ownDocument } from '../../../cli/console/drafts.ts';
import { Draft } from '../../../console/editor/draft.ts';
import { fromLines, mergedText, mergeEdits, toLines } from '../../../console/editor/merge.ts';
import { parseTemplates } from '../../../shared/template/parse.ts';

const TEXT = `# Why it exists.
id: a
target: { app: orders, instance: 1 } # one is enough
exclusive-with: [b,c]
faults:
  - type: noop
    args: { duration: 1m }
`;
const sourceOf = (text) => ({ file: 'a.yaml', text, vars: {} });
const specOf = (text) => parseTemplates(sourceOf(text), undefined).templates[0];

it('gives the validator just the text that was typed, and leaves the other lines alone', async () => {
  const typed = fc.oneof(
    fc.string({ minLength: 1 }),
    fc.constantFrom('null', '~', 'true', '007', '*/5', 'a: b', '# c'),
  );
  const survives = (name) => {
    fc.pre(name.trim() !== '' && !name.includes('${'));
    const text = new Draft(TEXT).write(['name'], name);
    expect([text.startsWith(TEXT), new Draft(text).read(['name']), specOf(text).name]).toEqual([
      true,
      name,
      name.trim(),
    ]);
  };
  await fc.assert(fc.property(typed, survives), { seed: 1, numRuns: 100 });
});

it('turns a lone item into a list, and removes what an emptied field leaves empty', () => {
  const two = new Draft(TEXT).append(['target'], { app: 'cart', instance: '2' });
  expect(specOf(two).targets.map(({ app }) => app)).toEqual(['orders', 'cart']);
  const scheduled = new Draft(`${TEXT}schedule:\n`).write(['schedule', 'cron'], '0 3 * * *');
  expect(new Draft(scheduled).write(['schedule', 'cron'], '')).toBe(TEXT);
  const labelled = new Draft(TEXT).write(['target', 'labels'], 'tier: web, v: 2', 'map');
  expect(specOf(labelled).targets[0].labels).toEqual({ tier: 'web', v: '2' });
  expect(new Draft(labelled).read(['target', 'labels'], 'map')).toBe('tier: web, v: 2');
});

it('offers no field under an alias', () => {
  expect(
    new Draft(`x-when: &when { cron: "@daily" }\n${TEXT}schedule: *when\n`).read(['schedule', 'cron']),
  ).toBeUndefined();
});

it.each([
  ['description', 'value', 'description: |\n  One.\n  Two.\n'],
  ['vars', 'map', 'vars:\n  env: staging # never production\n'],
  ['vars', 'map', 'vars:\n  # Never production.\n  env: staging\n'],
  ['vars', 'map', 'vars: &shared { env: staging }\n'],
])('offers no field that would flatten %s, or drop its comment or anchor', (name, kind, more) => {
  expect(new Draft(TEXT + more).read([name], kind)).toBeUndefined();
});

it('keeps the comment after a map while the map is typed', () => {
  const typed = ['env: "pro', 'env: "prod"'];
  const text = typed.reduce(
    (last, one) => new Draft(last).write(['vars'], one, 'map'),
    `${TEXT}vars: { a: b } # why\n`,
  );
  expect(text).toBe(`${TEXT}vars: { env: "prod" } # why\n`);
});

it('removes a step whose anchor is still used, and leaves the alias to the validator', () => {
  const text = new Draft(`${TEXT.replace('args: {', 'args: &short {')}  - { type: noop, args: *short }\n`).remove([
    'faults',
    0,
  ]);
  expect([text.includes('&short'), text.includes('*short')]).toEqual([false, true]);
});

it('keeps every line that either of two edits added', async () => {
  const places = fc.array(fc.nat(6), { maxLength: 4 });
  const edit = (who, at) =>
    at.reduce((lines, line, count) => lines.toSpliced(line, 0, `# ${who} ${count}`), TEXT.split('\n'));
  const keepsAll = (one, other) => {
    const [mine, theirs] = [edit('mine', one), edit('theirs', other)];
    const merged = mergedText(mergeEdits(TEXT, mine.join('\n'), theirs.join('\r\n')), () => 'both').split('\n');
    expect(new Set(merged)).toEqual(new Set([...mine, ...theirs]));
  };
  await fc.assert(fc.property(places, places, keepsAll), { seed: 1 });
});

it('carries any value of a --var through the lines that are merged', async () => {
  const values = fc.oneof(fc.string({ unit: 'binary' }), fc.constantFrom('a": "b', 'a\u2028b', 'a\n--var "b": "c"\n'));
  const survives = (env, app) => {
    const content = { text: TEXT, vars: { env, app } };
    expect(fromLines(toLines(content))).toEqual(content);
  };
  await fc.assert(fc.property(values, values, survives), { seed: 1 });
});

it("takes one template's document out of a file of several", () => {
  const [first, second] = [TEXT, TEXT.replace('id: a', 'id: b')];
  const file = sourceOf(`${first}---\n${second}`);
  expect([ownDocument(file, 'a').text, ownDocument(file, 'b').text]).toEqual([first, second]);
});
