import * as fc from 'fast-check';
import { expect, it } from 'vitest';
import { handleApi } from '../../../shared/api/handle.ts';
import { routes } from '../../../shared/api/routes.ts';
import { ALICE, governed, sourceOf } from '../../support/governed.ts';

it('refuses every route when AWS names no caller', async () => {
  const { s } = governed();
  for (const route of Object.keys(routes)) {
    expect((await handleApi(s, { route, input: {}, callerArn: undefined })).status, route).toBe(403);
  }
  expect(s.table.partitions.size).toBe(0);
});

it("gives no route a path that a lesser role's IAM wildcard would cover", () => {
  for (const [name, { method, path, role }] of Object.entries(routes)) {
    const covering = Object.values(routes).filter(
      (other) => other.method === method && new RegExp(`^${other.path.replace(/\{.*\}/, '.*')}$`).test(path),
    );
    expect(
      covering.map((other) => other.role),
      name,
    ).toEqual([role]);
  }
});

it.each([
  ['startRun', { templateId: 'a', requestId: '1', by: 'someone else' }, 400, /"by"/],
  ['startRun', { requestId: '1' }, 400, /either templateId or source/],
  ['startRun', { templateId: 'absent', requestId: '1' }, 404, /squall apply/],
  ['getRun', { id: 'absent' }, 404, /squall runs list/],
  ['listRuns', { limit: 'ten' }, 400, /limit/],
  ['listAudit', { limit: '1001' }, 400, /1000/],
  ['verifyAudit', { after: 'yesterday' }, 400, /after/],
  ['apply', { source: sourceOf({ id: 'squall-self-check' }) }, 400, /Squall's own|not valid/],
])('answers %s %j with %i', async (route, input, status, message) => {
  expect(await governed().call(route, input)).toMatchObject({
    status,
    body: { message: expect.stringMatching(message) },
  });
});

it('answers no odd input with a server error', async () => {
  const g = governed();
  await g.apply();
  const fields = fc.constantFrom(
    'id',
    'templateId',
    'requestId',
    'source',
    'limit',
    'after',
    'from',
    'to',
    'version',
    'app',
  );
  const input = fc.oneof(fc.jsonValue(), fc.dictionary(fields, fc.oneof(fc.string(), fc.jsonValue()), { maxKeys: 2 }));
  const isHandled = async (route, body) => (await g.call(route, body)).status < 500;
  await fc.assert(fc.asyncProperty(fc.constantFrom(...Object.keys(routes)), input, isHandled), {
    seed: 3,
    numRuns: 600,
  });
});

it('starts no run of a version that the caller has not seen', async () => {
  const g = governed();
  await g.apply();
  const [{ id }] = (await g.call('listTemplates', {})).body.items;
  const start = (version) => g.call('startRun', { templateId: id, version, requestId: `of-${version}` });
  expect(await start(2)).toMatchObject({ status: 409, body: { code: 'edited' } });
  expect((await g.call('listRuns', {})).body.items).toEqual([]);
  expect((await start(1)).body).toMatchObject({ templateVersion: 1 });
});

it('starts one run for a request that is sent twice, in the name of the verified caller', async () => {
  const g = governed();
  const input = { source: sourceOf(), requestId: 'same' };
  const [one, other] = await Promise.all([g.ok('startRun', input), g.ok('startRun', input)]);
  expect([one.id, one.trigger.by, g.s.executions.started.size]).toEqual([other.id, ALICE, 1]);
});

it('pages through templates', async () => {
  const g = governed();
  for (const id of ['a', 'a-b', 'b', 'c', 'd']) await g.apply({ id });
  await g.ok('deleteTemplate', { id: 'b' });
  const pages = await g.all('listTemplates', { limit: '1' });
  expect(pages.flatMap((page) => page.items.map(({ id }) => id))).toEqual(['a', 'a-b', 'c', 'd']);
});

it('sends a test page', async () => {
  const g = governed();
  expect(await g.ok('testPage')).toEqual({ channel: 'oncall' });
  expect(g.s.outbox.notices).toMatchObject([{ page: true }]);
});

it('gives the scores and findings of an app', async () => {
  const g = governed();
  await g.run({ source: sourceOf() });
  expect((await g.ok('scores', { app: 'orders' })).services).toMatchObject([{ app: 'orders' }]);
  expect(await g.ok('findings', { app: 'orders', all: 'true' })).toEqual({ findings: [] });
});
