import { afterAll, beforeAll, expect, test } from 'vitest';
import { startSandbox, type TestSandbox } from '../support/sandbox.ts';
import { experiment, frozenOn, LOW_ERROR_RATE, SOON, untilFrozen } from './experiments.ts';

let sandbox: TestSandbox;

beforeAll(async () => {
  const outsider = { count: 1, bare: true, tags: { app: 'billing' } };
  sandbox = await startSandbox({ hosts: [{ count: 2 }, outsider], recordCalls: true });
});
afterAll(() => sandbox?.stop());

async function run(template) {
  const { code, stdout } = await sandbox.cli('run', sandbox.file(template), '--json');
  return { exitCode: code, ...JSON.parse(stdout) };
}

const commandsSent = async () => (await sandbox.control('Calls')).filter(({ action }) => action === 'SendCommand');

test('a host that did not opt in is sent nothing', async () => {
  const outsider = sandbox.hosts[2];
  const template = experiment('outsider', 'noop', { duration: '4s' }, { target: { app: 'billing', instance: 1 } });
  expect(await run(template)).toMatchObject({ exitCode: 3, verdict: 'refused', code: 'no-targets' });
  expect(JSON.stringify(await commandsSent())).not.toContain(outsider.id);
  expect((await outsider.exec(['test', '-e', `${outsider.stateDir}/runs`])).code).toBe(1);
});

test('a metric with no data is inconclusive, and nothing is injected', async () => {
  const before = await commandsSent();
  const metric = { id: 'typo', namespace: 'Shop', name: 'Errorz', stat: 'Average', period: '1s', lag: '1s' };
  const { id, ...source } = metric;
  const observability = { baseline: '3s', metrics: [{ [id]: source }], assertion: [{ ...LOW_ERROR_RATE, metric: id }] };
  const template = experiment('blind', 'noop', { duration: '4s' }, { observability });
  expect(await run(template)).toMatchObject({ exitCode: 3, verdict: 'inconclusive', code: 'no-data' });
  expect(await commandsSent()).toEqual(before);
});

test('of 20 templates that race for one service, one wins', { timeout: 300_000 }, async () => {
  const freeze = { process: 'shop-orders', duration: '5m' };
  const ids = await Promise.all(
    Array.from({ length: 20 }, (_, n) => sandbox.start(experiment(`racer-${n}`, 'process-pause', freeze))),
  );
  const racers = async () => (await sandbox.api('listRuns', { limit: 50 })).items.filter(({ id }) => ids.includes(id));
  const losers = async () => (await racers()).filter((racer) => racer.verdict).map(({ code }) => code);
  await expect.poll(losers, { timeout: 180_000, interval: 1000 }).toEqual(Array(19).fill('locked'));
  const winner = (await racers()).find((racer) => !racer.verdict);
  await untilFrozen(sandbox, 'shop-orders');

  await sandbox.api('abortRun', { id: winner.id });
  expect(await sandbox.ended(winner.id)).toMatchObject({ verdict: 'aborted', cleanup: 'confirmed' });
  expect(await frozenOn(sandbox.hosts, 'shop-orders')).toEqual([]);
});

test('a breach in mid-fault ends the fault, fails the run and tells someone', async () => {
  const observability = { baseline: '3s', assertion: [LOW_ERROR_RATE] };
  const freeze = { process: 'shop-pricing', duration: '10m' };
  const running = run(experiment('breach', 'process-pause', freeze, { observability }));
  await untilFrozen(sandbox, 'shop-pricing');
  const result = await running;
  expect(result).toMatchObject({ exitCode: 1, verdict: 'failed', code: 'breach', cleanup: 'confirmed' });
  expect(await frozenOn(sandbox.hosts, 'shop-pricing')).toEqual([]);
  await expect.poll(async () => JSON.stringify(await sandbox.control('Publications')), SOON).toContain(result.id);
});
