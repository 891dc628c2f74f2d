import { afterAll, beforeAll, expect, test } from 'vitest';
import { startSandbox, type TestSandbox } from '../support/sandbox.ts';

let sandbox: TestSandbox;
beforeAll(async () => {
  sandbox = await startSandbox({ hosts: 1 });
});
afterAll(() => sandbox?.stop());

async function squall(line) {
  const { code, stdout } = await sandbox.cli(...line.split(' '), '--json');
  return { exit: code, ...JSON.parse(stdout) };
}

const INJECT = 'inject noop --app orders --instance 1 --duration 1s';

test('inject reaches a host only while it is enabled', async () => {
  await squall('hosts enable --app orders --mode observe');
  expect(await squall(INJECT)).toMatchObject({ exit: 3, verdict: 'refused' });
  const { changed } = await squall('hosts enable --app orders');
  const run = await squall(`${INJECT} --fail-on failed,refused,error`);
  expect(run).toMatchObject({ exit: 0, verdict: 'inconclusive', cleanup: 'confirmed', targets: [{ id: changed[0] }] });
  expect(run.steps[0].hosts[changed[0]].effects).toMatchObject([{ proven: true }]);
});

test('the kill function, invoked directly, refuses runs until it is released', async () => {
  const killed = await squall(`kill --function ${sandbox.outputs.KillFunctionName} --reason drill`);
  expect(killed).toMatchObject({
    exit: 0,
    via: 'lambda',
    runs: [],
    killSwitch: { by: 'unattributed', reason: 'drill' },
  });
  expect(await squall(INJECT)).toMatchObject({ exit: 3, code: 'kill-switch' });
  expect(await squall('kill --release')).toMatchObject({ exit: 0, released: true });
});
