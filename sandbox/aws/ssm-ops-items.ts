import { randomBytes } from 'node:crypto';
import * as z from 'zod';
import { arn } from './account.ts';
import { type Operation, operation } from './protocols.ts';
import { AwsError } from './service.ts';
import type { State } from './state.ts';

const createSchema = z.strictObject({
  Source: z.string().min(1).max(128),
  Title: z.string().min(1).max(1024),
  Description: z.string().min(1).max(2048),
  Category: z.string().max(64).optional(),
  Severity: z.string().max(64).optional(),
  OperationalData: z.record(z.string(), z.object({ Type: z.string(), Value: z.string() })).default({}),
});
const idSchema = z.strictObject({ OpsItemId: z.string() });

type OpsItem = z.infer<typeof createSchema> & { OpsItemId: string; Status: string };

export function opsItemOperations(state: State): Record<string, Operation> {
  const items = state.collection<OpsItem>('ops_items');
  const dedupOf = (item: z.infer<typeof createSchema>): string | undefined => item.OperationalData['/aws/dedup']?.Value;
  const resources = ({ OpsItemId }: { OpsItemId: string }): string[] => [arn('ssm', `opsitem/${OpsItemId}`)];

  function create(input: z.infer<typeof createSchema>): object {
    const open = items.values().find((item) => item.Status !== 'Resolved' && dedupOf(item) === (dedupOf(input) ?? ''));
    if (open) throw new AwsError('OpsItemAlreadyExistsException', 'It is open', 400, { OpsItemId: open.OpsItemId });
    const OpsItemId = `oi-${randomBytes(6).toString('hex')}`;
    items.set(OpsItemId, { ...input, OpsItemId, Status: 'Open' });
    return { OpsItemId };
  }

  function find(id: string): OpsItem {
    const item = items.get(id);
    if (!item) throw new AwsError('OpsItemNotFoundException', `OpsItem ${id} does not exist`);
    return item;
  }

  return {
    CreateOpsItem: operation(createSchema, create),
    GetOpsItem: operation(idSchema, ({ OpsItemId }) => ({ OpsItem: find(OpsItemId) }), resources),
    UpdateOpsItem: operation(
      idSchema.extend({ Status: z.enum(['Open', 'InProgress', 'Resolved']) }),
      ({ OpsItemId, Status }) => items.set(OpsItemId, { ...find(OpsItemId), Status }),
      resources,
    ),
  };
}
