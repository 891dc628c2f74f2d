import * as z from 'zod';
import { ACCOUNT } from './account.ts';
import { operation, queryService } from './protocols.ts';
import type { Service } from './service.ts';

export const stsService: Service = queryService({
  GetCallerIdentity: operation(z.strictObject({}), (_, caller) => ({
    Account: ACCOUNT,
    Arn: caller.arn,
    UserId: caller.accessKeyId,
  })),
});
