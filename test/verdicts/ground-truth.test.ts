import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { canTestFaults } from '../agent/support/needs.ts';
import type { TestSandbox } from '../support/sandbox.ts';
import { CASES } from './cases.ts';
import { PACKAGES, runCase, startServices } from './harness.ts';

const cases = CASES.filter(({ name, inCi }) => inCi || /^A\d/.test(name));

describe.runIf(canTestFaults(PACKAGES))("verdicts on real servers, against a client's own log", () => {
  let sandbox: TestSandbox;
  beforeAll(async () => {
    sandbox = await startServices(cases);
  });
  afterAll(() => sandbox?.stop());

  it.each(cases.map((testCase) => [testCase.name, testCase]))('%s', async (_, testCase) => {
    const { run, trueVerdict, clientLog } = await runCase(sandbox, testCase);
    const expected = testCase.inconclusiveCode
      ? { verdict: 'inconclusive', code: testCase.inconclusiveCode }
      : { verdict: trueVerdict };
    expect(run, `${run.reason}; the client's log: ${clientLog}`).toMatchObject({ ...expected, cleanup: 'confirmed' });
  });
});
