import * as z from 'zod';
import { operation, queryService } from './protocols.ts';
import { AwsError, type Service } from './service.ts';
import { type Stack, stackArn } from './stack.ts';

export function cloudFormationService(stack: Stack): Service {
  const description = {
    StackId: stackArn(stack.name),
    StackName: stack.name,
    StackStatus: 'CREATE_COMPLETE',
    CreationTime: new Date().toISOString(),
    Outputs: Object.entries(stack.outputs).map(([OutputKey, OutputValue]) => ({ OutputKey, OutputValue })),
  };
  return queryService({
    DescribeStacks: operation(
      z.strictObject({ StackName: z.string().default(stack.name) }),
      ({ StackName }) => {
        if (StackName === stack.name || StackName === description.StackId) return { Stacks: [description] };
        throw new AwsError('ValidationError', `Stack with id ${StackName} does not exist`);
      },
      ({ StackName }) => [stackArn(StackName)],
    ),
  });
}
