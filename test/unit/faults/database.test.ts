import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { packagePath } from '../../../shared/package-path.ts';
import { parsePolicy } from '../../../shared/policy/parse.ts';
import { parseTemplates } from '../../../shared/template/parse.ts';

const { policy } = parsePolicy({
  file: 'squall.yaml',
  text: 'preset: staging\ndatabases: { orders: { host: db.internal, credentials: /squall/db } }',
});

function problems(database, target = '{ app: orders, instance: 1 }') {
  const text = `id: t\ntarget: ${target}\nfaults: [{ type: mysql-pool-full, args: { target-db: ${database}, duration: 1m } }]`;
  return parseTemplates({ file: 't.yaml', text, vars: {} }, policy).problems.map(({ message }) => message);
}

describe('a template with a database fault', () => {
  it('may name a database of the policy, held by one host', () => {
    expect(problems('orders')).toEqual([]);
    expect(problems('orders', '{ ids: [i-1] }')).toEqual([]);
  });

  it('has an example that is valid under its own policy', () => {
    const source = (file) => ({
      file,
      text: readFileSync(packagePath(`examples/faults/database/${file}`), 'utf8'),
      vars: {},
    });
    const own = parsePolicy(source('squall.yaml'));
    const { templates, problems } = parseTemplates(source('mysql-pool-full.yaml'), own.policy);
    expect([...own.problems, ...problems]).toEqual([]);
    expect(templates[0].schedule.expression).toMatch(/^cron\(0 3 \? \* (SUN|1) \*\)$/);
  });

  it.each([
    ['payments', /database/],
    ['constructor', /database/],
    ['[orders]', /given by its name/],
    ['{ name: orders, host: elsewhere, port: 3306, credentials: /other }', /given by its name/],
  ])('may not give %s as its database', (database, message) => {
    expect(problems(database)).toEqual([expect.stringMatching(message)]);
  });

  it.each([
    '{ app: orders, instance: 2 }',
    '{ app: orders, percent: 1 }',
    '{ app: orders, ramp: [1, 10] }',
    '{ ids: [i-1, i-2] }',
    '[{ app: orders, instance: 1 }, { app: carts, instance: 1 }]',
  ])('may not have the target %s', (target) => {
    expect(problems('orders', target)).toEqual([expect.stringContaining('only one host may hold')]);
  });
});
