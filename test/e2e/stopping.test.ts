import { InvokeCommand, LambdaClient } from '@aws-sdk/client-lambda';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { startSandbox, type TestSandbox } from '../support/sandbox.ts';
import { experiment, frozenOn, SOON, startFreeze } from './experiments.ts';

let sandbox: TestSandbox;

beforeAll(async () => {
  sandbox = await startSandbox();
});
afterAll(() => sandbox?.stop());

const frozen = () => frozenOn(sandbox.hosts, 'shop-orders');
const quickRun = async (id) => sandbox.ended(await sandbox.start(experiment(id, 'noop', { duration: '4s' })));

test('invoking the kill function with {} stops everything, even with Run Command down, until released', async () => {
  const runId = await startFreeze(sandbox, 'killed');
  await sandbox.control('Disrupt', { service: 'ssm', mode: 'fail' });
  const invoke = new InvokeCommand({ FunctionName: sandbox.outputs.KillFunctionName, Payload: '{}' });
  const invoked = new LambdaClient(sandbox.aws()).send(invoke);
  await expect.poll(frozen, SOON).toEqual([]);
  await sandbox.control('Restore');
  expect((await invoked).FunctionError).toBeUndefined();
  expect(await sandbox.ended(runId)).toMatchObject({ verdict: 'aborted', code: 'kill-switch', cleanup: 'confirmed' });

  expect(await quickRun('while-engaged')).toMatchObject({ verdict: 'refused', code: 'kill-switch' });
  expect(await sandbox.cli('kill', '--release')).toMatchObject({ code: 0 });
});

test('when the control plane dies the host undoes alone, and after a restart the run ends as aborted', async () => {
  const runId = await startFreeze(sandbox, 'orphaned');
  await sandbox.killControlPlane();
  const status = await sandbox.cli('sandbox', 'status', '--json');
  expect(JSON.parse(status.stdout)).toMatchObject({ controlPlanePid: null, hosts: [{ app: 'orders' }, {}] });
  await expect.poll(frozen, SOON).toEqual([]);

  expect(await sandbox.cli('sandbox', 'up')).toMatchObject({ code: 0 });
  expect(await sandbox.ended(runId)).toMatchObject({ verdict: 'aborted', cleanup: 'confirmed' });
  expect(await quickRun('afterwards')).toMatchObject({ verdict: 'passed' });
});
