import { describe, expect, test } from 'vitest';
import { grantsOf } from '../../sandbox/aws/iam/grants.ts';
import { FUNCTIONS } from '../../shared/stack/functions.ts';
import { requirement } from '../support/system-tools.ts';
import { modelProblems } from './api-models.ts';
import { grantsCalledFor } from './call-sites.ts';
import { fullStack } from './full-stack.ts';
import { grantText, unusedGrants } from './grants.ts';
import { isByFunction, recordings } from './recordings.ts';
import { hasTools } from './tools.ts';
import { REASONS } from './unused-grants.ts';

/** Enough to use every grant that has no reason. Whatever else was recorded counts too. */
const NEEDED = ['e2e/faults', 'e2e/triggers', 'cli/hosts', 'infra/wiring', 'opinions/rare-paths'];

const recorded = recordings();
const calls = recorded.flatMap((recording) => recording.calls);
const absent = NEEDED.filter((name) => !recorded.some(({ testFile }) => testFile === `${name}.test.ts`));

describe.runIf(requirement(absent.length === 0, `the calls of ${absent.join(', ')} on this build`))('all calls', () => {
  const stack = fullStack();
  const needs = calls.filter(isByFunction).flatMap((call) => call.needs ?? []);
  const calledFor = Object.keys(FUNCTIONS).flatMap(grantsCalledFor);
  const unexplained = (used) =>
    unusedGrants(stack, used)
      .filter((grant) => !calledFor.some((start) => grant.startsWith(start)))
      .filter((grant) => !REASONS.some(([pattern]) => pattern.test(grant)));

  test('use every grant that has no call site and no reason', () => {
    expect(unexplained(needs), 'to remove, or to explain in unused-grants.ts').toEqual([]);
  });

  test('would leave a grant unexplained without one of them', () => {
    const fewer = needs.filter(({ action }) => action !== 'ec2:RebootInstances');
    expect(unexplained(fewer)).toContain('hold ec2:RebootInstances instance/*');
  });

  test('leave no reason without its grant', () => {
    const grants = grantsOf(stack).map(grantText);
    expect(REASONS.filter(([pattern]) => !grants.some((grant) => pattern.test(grant)))).toEqual([]);
  });

  test.runIf(hasTools())("keep to botocore's models", () => {
    // Tests send bad requests on purpose, and the sandbox's own tests make theirs up.
    const ours = recorded.flatMap(({ testFile, calls }) =>
      calls.filter((call) => isByFunction(call) || (call.status < 400 && !testFile.startsWith('sandbox/'))),
    );
    expect(ours.map(({ action }) => action)).toContain('SendCommand');
    expect([...new Set(ours.flatMap(modelProblems))]).toEqual([]);
  });
});
