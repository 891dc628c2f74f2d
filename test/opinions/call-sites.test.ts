import { expect, test } from 'vitest';
import { grantsOf } from '../../sandbox/aws/iam/grants.ts';
import { FUNCTIONS } from '../../shared/stack/functions.ts';
import { grantsCalledFor } from './call-sites.ts';
import { fullStack } from './full-stack.ts';
import { grantText } from './grants.ts';

const granted = grantsOf(fullStack()).map(grantText);
const lacking = (name, grants) => grantsCalledFor(name).filter((start) => !grants.some((it) => it.startsWith(start)));

test.each(Object.keys(FUNCTIONS))("%s has a grant for every port's method that its code can reach", (name) => {
  expect(lacking(name, granted), 'to be added in infra/allow.ts').toEqual([]);
});

test('a grant that is taken away is missed', () => {
  const fewer = granted.filter((grant) => !grant.includes('document/Revert'));
  expect(lacking('kill', fewer)).toEqual(['kill ssm:SendCommand document/Revert']);
});
