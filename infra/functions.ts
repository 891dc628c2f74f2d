import { copyFileSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { Duration, Stage } from 'aws-cdk-lib';
import { Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import { Architecture, Code, type FunctionOptions, Function as Lambda, Runtime } from 'aws-cdk-lib/aws-lambda';
import { Construct } from 'constructs';
import { packagePath } from '../shared/package-path.ts';
import { FUNCTIONS, type FunctionName } from '../shared/stack/functions.ts';
import { BUNDLED_KUBERNETES, BUNDLED_POLICY } from '../shared/stack/settings.ts';
import { accessOf, type Resources } from './access.ts';
import { grantClusters, reachesClusters } from './clusters.ts';
import { logGroup } from './storage.ts';

export type Functions = Record<FunctionName, Lambda>;

/** The prebuilt bundle with the policy beside it: whole, and there without a call that could fail. */
function codeWithPolicy(scope: Construct, name: FunctionName, resources: Resources): Code {
  const folder = resolve(Stage.of(scope)?.outdir ?? 'cdk.out', 'squall-functions', scope.node.addr);
  mkdirSync(folder, { recursive: true });
  copyFileSync(packagePath('dist/functions', name, 'index.mjs'), join(folder, 'index.mjs'));
  writeFileSync(join(folder, BUNDLED_POLICY), JSON.stringify(resources.policy));
  const adapter = join(folder, BUNDLED_KUBERNETES);
  if (reachesClusters(name, resources)) copyFileSync(packagePath('dist/functions/kubernetes/index.mjs'), adapter);
  else rmSync(adapter, { force: true });
  return Code.fromAsset(folder);
}

export function addFunction(
  parent: Construct,
  name: FunctionName,
  resources: Resources,
  options: FunctionOptions = {},
): Lambda {
  const scope = new Construct(parent, name.charAt(0).toUpperCase() + name.slice(1));
  const { purpose, timeoutSeconds, memoryMb } = FUNCTIONS[name];
  const access = accessOf(name, resources);

  const logs = logGroup(scope);
  const role = new Role(scope, 'Role', { assumedBy: new ServicePrincipal('lambda.amazonaws.com') });
  logs.grantWrite(role);
  for (const statement of access.flatMap(({ allow = [] }) => allow)) role.addToPrincipalPolicy(statement);

  const lambda = new Lambda(scope, 'Function', {
    description: `Squall: ${purpose}`,
    runtime: Runtime.NODEJS_26_X,
    architecture: Architecture.ARM_64,
    code: codeWithPolicy(scope, name, resources),
    handler: 'index.handler',
    timeout: Duration.seconds(timeoutSeconds),
    memorySize: memoryMb,
    environment: Object.assign({}, ...access.map(({ settings }) => settings)),
    role,
    logGroup: logs,
    ...options,
  });
  if (reachesClusters(name, resources)) grantClusters(lambda, role, name, resources);
  return lambda;
}
