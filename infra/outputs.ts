import { CfnOutput } from 'aws-cdk-lib';
import { Construct } from 'constructs';
import type { StackOutput } from '../shared/stack/settings.ts';

/** Under fixed keys, wherever the construct sits in its stack, because the command line looks them up. */
export function addOutputs(parent: Construct, values: Record<StackOutput, string>): void {
  const scope = new Construct(parent, 'Outputs');
  for (const [key, value] of Object.entries(values)) new CfnOutput(scope, key, { key, value });
}
