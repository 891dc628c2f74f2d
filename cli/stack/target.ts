import { cloudFormationStacks, type StackState, type Stacks } from '../../shared/aws/stacks.ts';
import { STACK_DESCRIPTION } from '../../shared/stack/settings.ts';
import { stackName } from '../aws-settings.ts';
import { explainAwsError } from '../connect.ts';
import { badInput } from '../errors.ts';

/** A first deployment that was declined, interrupted or rolled back leaves an empty stack. */
export function wasDeployed({ status }: StackState): boolean {
  return !['REVIEW_IN_PROGRESS', 'ROLLBACK_COMPLETE'].includes(status);
}

/** The stack that `deploy` or `destroy` is about to change, if it exists. Refuses any that is not Squall's alone. */
export async function targetStack(): Promise<{ stacks: Stacks; stack?: StackState }> {
  if (process.env.SQUALL_SANDBOX) {
    throw badInput(
      'SQUALL_SANDBOX is set, but this command changes your AWS account.',
      'Unset it, or use `squall sandbox up` and `squall sandbox down`.',
    );
  }
  const stacks = cloudFormationStacks({});
  const stack = await stacks.describe(stackName()).catch((error: unknown) => {
    throw explainAwsError(error);
  });
  if (stack && wasDeployed(stack) && stack.description !== STACK_DESCRIPTION) {
    throw badInput(
      `The stack ${stackName()} was not made by \`squall deploy\`, and may hold more than Squall.`,
      'Change it through the CDK app that made it, or set SQUALL_STACK to another name.',
    );
  }
  return { stacks, stack };
}
