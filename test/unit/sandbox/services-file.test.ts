import { readFileSync } from 'node:fs';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseServices, servicesShape } from '../../../sandbox/services/parse.ts';
import { packagePath } from '../../../shared/package-path.ts';
import { formatProblem } from '../../../shared/template/problem.ts';

const parse = (text) => parseServices({ file: 'services.yaml', text });
const docs = readFileSync(packagePath('docs/sandbox.md'), 'utf8');

test('a service needs only a command', () => {
  expect(parse('services:\n  api: { command: ./api }').services).toMatchObject([
    { name: 'api', command: './api', replicas: 1, env: {}, sidecars: [] },
  ]);
});

test.each([
  ['api: { port: 80 }', /^services.yaml:2:\d+: services.api.command: this key is required/],
  ['api: { command: x, replica: 2 }', /unknown key "replica"\n.*"replicas"/],
  ['api: { command: x, replicas: 0 }', /replicas = "0": the least allowed is 1/],
  ['api: { command: x, port: 70000 }', /port = "70000": the most allowed is 65535/],
  ['api: { command: x, publish: 80 }', /publish needs a port/],
  ['api: { command: x, user: no-such-user }', /user = "no-such-user": this machine has no such user/],
  ['api: { command: x, env: { "A;B": c } }', /not a variable name/],
  ['api: { command: x, env: [A=b] }', /expected keys and values/],
  ['api: { command: x, managed: true, replicas: 2 }', /a managed service has no host/],
  ['api: { command: x, sidecars: { api: { command: y } } }', /a service or another sidecar has this name/],
  ['api: { command: x, port: 1, sidecars: { b: { command: y, port: 1 } } }', /the same port/],
  ['My_Api: { command: x }', /not a DNS label/],
  ['../api: { command: x }', /not a DNS label/],
  ['a: { command: x, port: 1, publish: 2 }\n  b: { command: x, port: 1, publish: 2 }', /:3:.*service a has the same/],
  ['a: { command: x, replicas: 200 }\n  b: { command: x, replicas: 50 }', /250 replicas in all/],
  ['', /no service is defined/],
])('%s is refused', (body, expected) => {
  const { services, problems } = parse(`services:\n  ${body}\n`);
  expect(services).toBeUndefined();
  expect(problems.map(formatProblem)).toEqual([expect.stringMatching(expected)]);
});

test('any document gives either services or problems', () => {
  const keys = fc.constantFrom('command', 'port', 'replicas', 'env', 'publish', 'sidecars', 'disk', 'alias', 'managed');
  const service = fc.oneof(fc.jsonValue(), fc.dictionary(keys, fc.oneof(fc.jsonValue(), fc.nat(9))));
  const document = fc.oneof(fc.jsonValue(), fc.record({ services: fc.dictionary(fc.constantFrom('a', 'b'), service) }));
  const property = fc.property(document, (value) => {
    const { services, problems } = parse(JSON.stringify(value));
    expect(services === undefined).toBe(problems.length > 0);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test('the docs describe every key', () => {
  const keys = Object.keys(servicesShape.services.form.named.keys);
  expect(keys.filter((key) => !docs.includes(`| \`${key}\` |`))).toEqual([]);
});
