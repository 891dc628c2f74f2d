import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { Lazy } from 'aws-cdk-lib';
import { expect, test } from 'vitest';
import { SquallStack } from '../../infra/index.ts';
import { FUNCTIONS } from '../../shared/stack/functions.ts';
import { appWith, synthesise } from './synthesise.ts';

const stack = synthesise(`clusters: [prod]
cluster-network: { subnets: [subnet-0123abcd], security-groups: [sg-0123abcd] }`);
const functionsWith = (holds) => Object.keys(FUNCTIONS).filter((name) => holds(stack.lambda(name)));
const inGroup = (group) =>
  functionsWith(({ Role }) =>
    stack
      .all('EKS::AccessEntry')
      .some((entry) => entry.PrincipalArn === Role && entry.KubernetesGroups.includes(group)),
  );

test('only the function that injects may evict, and those that undo may uncordon', () => {
  expect(inGroup('squall:evict')).toEqual(['hold']);
  expect(inGroup('squall:cordon')).toEqual(['api', 'hold', 'settle', 'sweeper']);
});

test('the functions that call a private cluster have its network and the client, and the kill switch has neither', () => {
  const callers = ['api', 'orchestrate', 'hold', 'observe', 'settle', 'sweeper'];
  const hasClient = ({ Code }) =>
    existsSync(join(stack.outdir, `asset.${Code.S3Key.replace('.zip', '')}`, 'kubernetes.mjs'));
  expect(inGroup('squall:read')).toEqual(callers);
  expect(functionsWith(hasClient)).toEqual(callers);
  expect(functionsWith(({ VpcConfig }) => VpcConfig?.SubnetIds[0] === 'subnet-0123abcd')).toEqual(callers);
});

test("the construct refuses a cluster's name that is not known until deployment", () => {
  const { app, props } = appWith();
  const clusters = [Lazy.string({ produce: () => 'prod' })];
  expect(() => new SquallStack(app, 'Squall', { ...props, clusters })).toThrow('give the name itself');
});
