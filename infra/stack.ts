import { Stack, type StackProps } from 'aws-cdk-lib';
import type { Construct } from 'constructs';
import { STACK_DESCRIPTION } from '../shared/stack/settings.ts';
import { Squall, type SquallProps } from './squall.ts';

export class SquallStack extends Stack {
  readonly squall: Squall;

  constructor(scope: Construct, id: string, props: StackProps & SquallProps = {}) {
    super(scope, id, { description: STACK_DESCRIPTION, ...props });
    // Two rules of style that the CDK's own output breaks: a needless `DependsOn`, and `Fn::Join` for `Fn::Sub`.
    // I1004 says that a template of this size must be deployed from S3, which the CDK always does.
    this.addMetadata('cfn-lint', { config: { ignore_checks: ['W3005', 'I1022', 'I1004'] } });
    this.squall = new Squall(this, 'Chaos', props);
  }
}
