import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { parsePolicy } from '../../../shared/policy/parse.ts';
import { jsonSchemas } from '../../../shared/template/json-schema.ts';
import { parseTemplates } from '../../../shared/template/parse.ts';
import { whole } from './support.ts';

const keysIn = (schema) =>
  typeof schema === 'object' && schema !== null
    ? [...Object.keys(schema.properties ?? {}), ...Object.values(schema).flatMap(keysIn)]
    : [];

describe.each([
  ['template', 'docs/templates.md', (text) => parseTemplates({ file: 'docs', text: whole(text), vars: {} }, undefined)],
  ['policy', 'docs/policy.md', (text) => parsePolicy({ file: 'docs', text })],
])('the %s', (kind, page, parse) => {
  const schema = jsonSchemas()[kind];
  const docs = readFileSync(page, 'utf8');

  it('has a fresh JSON Schema', () => {
    const file = `schema/${kind}.schema.json`;
    const remedy = `Run: bin/squall schema ${kind} > ${file} && npm run format`;
    expect(JSON.parse(readFileSync(file, 'utf8')), remedy).toEqual(schema);
  });

  it('has every key in its docs', () => {
    expect(
      keysIn({ ...schema, definitions: {} }).filter((key) => !new RegExp(`[ \`.\n]${key}[\`:]`).test(docs)),
    ).toEqual([]);
  });

  it('has docs whose examples are valid', () => {
    const examples = [...docs.matchAll(/```yaml\n(.*?)```/gs)];
    expect(examples.length).toBeGreaterThan(3);
    for (const [, text] of examples) expect(parse(text).problems).toEqual([]);
  });
});
