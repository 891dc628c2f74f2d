import { App } from 'aws-cdk-lib';
import { SquallStack } from './stack.ts';

const {
  SQUALL_STACK,
  SQUALL_CONFIG,
  SQUALL_CLUSTERS,
  SQUALL_ACCOUNT_CONCURRENCY,
  SQUALL_RUNTIME_X64: x64,
  SQUALL_RUNTIME_ARM64: arm64,
} = process.env;

try {
  if (Boolean(x64) !== Boolean(arm64))
    throw new Error('Set both SQUALL_RUNTIME_X64 and SQUALL_RUNTIME_ARM64, or neither.');
  const app = new App({ analyticsReporting: false, treeMetadata: false, stackTraces: false });
  new SquallStack(app, SQUALL_STACK || 'Squall', {
    policyFile: SQUALL_CONFIG || undefined,
    clusters: SQUALL_CLUSTERS ? SQUALL_CLUSTERS.split(',') : undefined,
    accountConcurrency: Number(SQUALL_ACCOUNT_CONCURRENCY) || undefined,
    runtimes: x64 && arm64 ? { x64, arm64 } : undefined,
  });
  app.synth();
} catch (error) {
  process.stderr.write(`${(error as Error).message}\n`);
  process.exitCode = 1;
}
