import * as z from 'zod';

/** `Reach` names what the functions need in order to undo a fault made through an API: clusters, keys and subnets. */
const properties = z.object({
  Duty: z.enum(['first-heartbeat', 'clean-exit']),
  Reach: z.array(z.string()).default([]),
});

/** What CloudFormation sends to the function behind a custom resource. */
export const stackRequest = z.object({
  RequestType: z.enum(['Create', 'Update', 'Delete']),
  ResponseURL: z.string(),
  StackId: z.string(),
  RequestId: z.string(),
  LogicalResourceId: z.string(),
  PhysicalResourceId: z.string().optional(),
  ResourceProperties: properties,
  OldResourceProperties: properties.optional(),
});

export type StackRequest = z.output<typeof stackRequest>;
