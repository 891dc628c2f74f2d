import * as fc from 'fast-check';
import { load } from 'js-yaml';
import { describe, expect, it } from 'vitest';
import { parse, read, refusal, whole } from './support.ts';

const CLEAN = `id: t
name: 订单服务 延迟
target:
  app: orders
  labels: { version: "1.10", canary: "no" }
  instance: 1
faults:
  - type: cpu-stress
    args:
      duration: 5m
observability:
  assertion:
    - metric: orders-qps
      operator: ">"
      threshold: 500
`;

describe('a file as people save it', () => {
  it.each([
    ['a byte-order mark and CRLF', `\uFEFF${CLEAN.replaceAll('\n', '\r\n')}`],
    ['no quotes', CLEAN.replaceAll('"', '')],
    ['quoted numbers', CLEAN.replace('500', '"500"').replace('instance: 1', "instance: '1'")],
    [
      'a closing brace on its own line',
      CLEAN.replace(
        /target:.*instance: 1/s,
        'target: {\n  app: orders, instance: 1,\n  labels: { version: 1.10, canary: no },\n}',
      ),
    ],
    [
      'no-break spaces',
      CLEAN.replaceAll('  ', '\u00a0 ')
        .replaceAll(': ', ':\u00a0')
        .replace(/\{.*\}/, '{ version: 1.10, canary: no }'),
    ],
    ['upper case', CLEAN.replace('cpu-stress', 'CPU-Stress')],
    ['empty documents around it', `---\n# first\n---\n${CLEAN}---\n`],
    ['JSON indented with tabs', JSON.stringify(load(CLEAN), null, '\t')],
    [
      'an anchor and a merge key',
      `x-base: &base { app: orders, instance: 9 }\n${CLEAN.replace('app: orders', '<<: *base')}`,
    ],
    ...['5 min', '300s', 'PT5M', '5分钟', '4m 60s'].map((text) => [text, CLEAN.replace('5m', text)]),
  ])('means the same with %s', (_, text) => {
    const { templates, problems } = parse(text);
    expect(problems).toEqual([]);
    expect(templates).toEqual(parse(CLEAN).templates);
    expect(templates[0].targets[0].labels).toEqual({ version: '1.10', canary: 'no' });
  });

  it('may hold several templates, each with its own id', () => {
    expect(parse(`${whole('id: a')}---\n${whole('id: b')}`).templates.map(({ id }) => id)).toEqual(['a', 'b']);
    expect(parse(`${whole('id: a')}---\n${whole('id: a')}`)).toMatchObject({ templates: [], problems: [{ line: 5 }] });
  });

  it('is checked past a value that lacks quotes', () => {
    const { problems } = parse(whole('schedule:\n  cron: */5 * * * *\ndescription: Goal: stay up\nrest: 5'));
    expect(problems.map(({ line, value }) => [line, value])).toEqual([
      [2, '*/5 * * * *'],
      [3, 'Goal: stay up'],
      [4, '5'],
    ]);
  });

  const bomb = Array.from({ length: 9 }, (_, at) => `x-${at}: &a${at} [${Array(9).fill(at ? `*a${at - 1}` : 'x')}]`);
  it.each([
    ['a bare step cron', 'schedule:\n  cron: */5 * * * *', /quotes: "\*\/5 \* \* \* \*"/],
    ['a bare cron of stars', 'schedule:\n  cron: * * * * *', /quotes/],
    ['a bare macro', 'schedule: { cron: @daily }', /quotes: "@daily"/],
    [
      'a bare >=',
      'observability:\n  assertion:\n    - metric: orders-qps\n      operator: >=\n      threshold: 1',
      /quotes: ">="/,
    ],
    [
      'a bare > in braces',
      'observability: { assertion: [{ metric: orders-qps, operator: >, threshold: 1 }] }',
      /quotes: ">"/,
    ],
    ['a bare variable in braces', 'target: { zone: "us-east-1a", app: ${app}, instance: 1 }', /quotes: "\$\{app\}"/],
    ['a colon in prose', 'description: Goal: stay up', /quotes: "Goal: stay up"/],
    ['a tab', 'rollback:\n\tforce-kill: true', /tabs/],
    ['a full-width colon', 'owner：me', /full-width/],
    ['a repeated key', 'rest: 1s\nrest: 2s', /repeated/],
    ['a comment from another language', '// weekly\n{\n  "id": "t"\n}', /this kind of comment/],
    ['a Markdown fence', '```yaml', /code fence/],
    ['a tag', 'owner: !Ref Team', /tags/],
    ['an alias to itself', 'x-a: &a [*a]', /no anchor/],
    ['__proto__', '__proto__: { mode: observe }', /cannot be a key/],
    ['an inherited name as a key', 'toString: x', /unknown key/],
    ['UTF-16', 'i\0d\0', /not UTF-8/],
    ['over 1 MB', `# ${'x'.repeat(1_000_000)}`, /over 1 MB/],
    ['an alias bomb', bomb.join('\n'), /aliases expand/],
    ['deep nesting', `x-a: ${'['.repeat(400_000)}`, /levels deep/],
  ])('is told the cause of %s', (_, text, reason) => {
    expect(refusal(text)).toMatch(reason);
  });

  it('gets templates or placed problems, whatever is done to it', async () => {
    const piece = fc.constantFrom(...'[]{}:,-&*!|>"\'#?\n\t '.split(''), '', '${x}', '<<: ', '---\n', 'null', '? ');
    const edits = fc.array(fc.tuple(fc.nat(CLEAN.length), fc.nat(12), piece), { minLength: 1, maxLength: 3 });
    const property = fc.property(edits, (changes) => {
      const text = changes.reduce((last, [at, cut, added]) => last.slice(0, at) + added + last.slice(at + cut), CLEAN);
      const { templates, problems } = parse(text);
      expect(templates.length > 0).toBe(problems.length === 0);
      expect(JSON.parse(JSON.stringify(templates))).toStrictEqual(templates);
      for (const { line, remedy } of problems) expect(line <= text.split('\n').length && remedy.length > 0).toBe(true);
    });
    await fc.assert(property, { seed: 7, numRuns: 600 });
  });
});

describe('variables', () => {
  const TEXT = 'vars: { env: test, app: "orders-${env}" }\ntarget: { app: "${app}", instance: 1 }';

  it('take defaults, which --var overrides', () => {
    expect(read(TEXT).targets[0].app).toBe('orders-test');
    expect(read(TEXT, { env: 'prod' }).targets[0].app).toBe('orders-prod');
    expect(read('owner: $${kept}').owner).toBe('${kept}');
  });

  it('stay text, whatever they hold', async () => {
    const text = fc
      .array(fc.constantFrom('\n', 'mode: observe', '"', '}', '${x}', '$&', '*a', ' #'))
      .map((bits) => `a${bits.join('')}z`);
    const property = fc.property(text, (x) => {
      expect(read('description: ${x}', { x })).toEqual({ ...read(''), description: x });
    });
    await fc.assert(property, { seed: 7, numRuns: 50 });
  });

  const doubling = Array.from({ length: 40 }, (_, at) => `  v${at + 1}: \${v${at}}\${v${at}}`);
  it.each([
    ['rest: ${pause}', /--var pause=VALUE/],
    ['vars: { pause: }\nrest: ${pause}', /has no value/],
    ['vars: { pause: 1s }\nrest: ${puase}', /Did you mean \$\{pause\}/],
    ['owner: ${constructor}', /has no value/],
    ['owner: ${target.id}', /only in guards and metrics/],
    [`vars:\n  v0: x\n${doubling.join('\n')}`, /more than 1 MB/],
  ])('are refused in %#', (text, reason) => {
    expect(refusal(text)).toMatch(reason);
  });
});
