import { expect, test } from 'vitest';
import { handleApi } from '../../../shared/api/handle.ts';
import { listFindings } from '../../../shared/results/findings.ts';
import { listScores } from '../../../shared/results/scores.ts';
import { findDependency, formatFaultSubject } from '../../../shared/results/subject.ts';
import { memoryServices } from '../../support/memory/services.ts';
import { healthGuard, pause, specOf } from '../../support/memory/specs.ts';
import { injections, run } from '../run/given.ts';

const partition = (args, durationMs = 5000) => ({ steps: [[{ type: 'network-partition', args, durationMs }]] });
const DATABASE = { peers: ['db.internal:5432'] };
const CALLER = 'arn:aws:iam::123456789012:user/alice';

function setErrorRate(services, rate) {
  services.metrics.valueAt = (_, at) =>
    injections(services).some(({ from, to = Infinity }) => from <= at && at < to) ? rate : 0;
}

async function runWithErrorRate(services, rate, changes) {
  setErrorRate(services, rate);
  await services.clock.sleep(10_000);
  return run(services, changes);
}

async function listAuditActions(services) {
  const { body } = await handleApi(services, { route: 'listAudit', input: { limit: 1000 }, callerArn: CALLER });
  return body.items
    .filter(({ action }) => action.startsWith('finding-'))
    .map(({ action, actor }) => `${action} ${actor}`);
}

const getServiceScore = async (services) => (await listScores(services, 'orders'))[0].score;

test.each([
  ['another peer', partition({ peers: ['cache.internal'] })],
  ['a shorter duration', partition(DATABASE, 3000)],
  ['a looser check', { ...partition(DATABASE), assertions: [{ ...specOf().assertions[0], threshold: 2 }] }],
  ['another check', { ...partition(DATABASE), assertions: [], guards: [healthGuard] }],
])('A15: a pass with %s closes nothing and raises no score', async (_, changes) => {
  const services = memoryServices();
  await runWithErrorRate(services, 1, partition(DATABASE));
  const score = await getServiceScore(services);
  expect(await runWithErrorRate(services, 0, changes)).toMatchObject({ verdict: 'passed' });
  expect(await listFindings(services, {})).toHaveLength(1);
  expect(await getServiceScore(services)).toBe(score);
});

test('A15: a longer pass with the same arguments and one more check closes it, and both changes are audited', async () => {
  const services = memoryServices();
  await runWithErrorRate(services, 1, partition(DATABASE));
  await runWithErrorRate(services, 0, { ...partition({ mode: 'drop', ...DATABASE }, 8000), guards: [healthGuard] });
  expect(await listFindings(services, {})).toEqual([]);
  expect(await getServiceScore(services)).toBe(70);
  expect(await listAuditActions(services)).toEqual(['finding-opened squall', 'finding-closed squall']);
});

test('A15: a dismissal is audited with its author, and the next failure reopens the finding', async () => {
  const services = memoryServices();
  await runWithErrorRate(services, 1, partition(DATABASE));
  const [{ id }] = await listFindings(services, {});
  const dismiss = (input) => handleApi(services, { route: 'dismissFinding', input, callerArn: CALLER });
  expect((await dismiss({ id: 'finding-0', reason: 'x' })).status).toBe(404);
  expect((await dismiss({ id, reason: ' ' })).status).toBe(400);
  expect((await dismiss({ id, reason: 'accepted' })).body.closed.dismissal).toEqual({ by: CALLER, reason: 'accepted' });
  expect(await listFindings(services, {})).toEqual([]);
  await runWithErrorRate(services, 1, partition(DATABASE));
  expect(await listFindings(services, {})).toMatchObject([{ id, occurrences: 2 }]);
  expect(await listAuditActions(services)).toEqual([
    'finding-opened squall',
    `finding-dismissed ${CALLER}`,
    'finding-opened squall',
  ]);
});

test('a finding stored in format 1 is joined and closed by the experiment of its run', async () => {
  const services = memoryServices();
  await runWithErrorRate(services, 1, partition(DATABASE));
  const [{ key, value }] = await services.table.query({ partition: 'findings' });
  const { experiment, dependency, ...stored } = { ...value, id: 'finding-000000000001' };
  await services.table.delete(key);
  await services.table.put({ ...key, sort: `pause#${stored.id}` }, stored);
  await runWithErrorRate(services, 0, partition({ peers: ['cache.internal'] }));
  expect(await listFindings(services, {})).toEqual([stored]);
  await runWithErrorRate(services, 0, partition(DATABASE));
  expect(await listFindings(services, {})).toEqual([]);
  await runWithErrorRate(services, 1, partition(DATABASE));
  expect(await listFindings(services, { all: true })).toMatchObject([{ id: stored.id, state: 'open', occurrences: 2 }]);
});

test('A16: score and priority follow the error rate, and titles name what was cut off', async () => {
  const services = memoryServices();
  const scores = [];
  for (const [rate, args] of [
    [1, DATABASE],
    [1 / 3, { 'local-port': 9000 }],
    [0.02, { 'remote-port': 6379 }],
  ]) {
    scores.push((await runWithErrorRate(services, rate, partition(args))).measures.score);
  }
  expect(scores).toEqual([0, 46, 68]);
  expect(
    (await listFindings(services, {})).map(({ priority, title, dependency }) => [priority, title, dependency]),
  ).toEqual([
    ['P0', 'orders does not withstand network-partition (db.internal:5432) on 1 host', 'db.internal'],
    ['P1', 'orders does not withstand network-partition (port 9000) on 1 host', undefined],
    ['P2', 'orders does not withstand network-partition (remote port 6379) on 1 host', 'port 6379'],
  ]);
});

test('A16: a finding names the faulted service as the dependency of the one that was requested', async () => {
  const services = memoryServices({ hosts: 1 });
  await runWithErrorRate(services, 1, { guards: [{ ...healthGuard, url: 'http://shop.internal/cart' }] });
  const title = 'shop.internal does not withstand process-pause (shop) on 1 host of orders';
  expect(await listFindings(services, {})).toMatchObject([{ title, dependency: 'orders' }]);
});

test('A16: a service scores more than 70 only as it passes more fault families', async () => {
  const services = memoryServices();
  const scores = [];
  for (const changes of [
    { steps: [[pause()]] },
    { id: 'again', steps: [[pause()]] },
    { id: 'cut', ...partition(DATABASE) },
  ]) {
    await runWithErrorRate(services, 0, changes);
    scores.push(await getServiceScore(services));
  }
  expect(scores).toEqual([70, 70, 80]);
});

test.each([
  ['host: stock.internal'],
  [['authorization: secret', 'Host: stock.internal']],
  [{ authorization: 'secret', host: 'stock.internal' }],
])('the dependency of an outbound HTTP fault comes from the header %j, and no other value shows', (header) => {
  const use = { type: 'http-error', args: { direction: 'outbound', port: 80, header } };
  expect(findDependency(use)).toBe('stock.internal');
  expect(formatFaultSubject(use)).toBe('http-error (stock.internal, port 80)');
});
