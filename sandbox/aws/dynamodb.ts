import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import dynalite from 'dynalite';
import { inject } from 'light-my-request';
import { arn } from './account.ts';
import { jsonRefusal, parseJson, targetOf } from './protocols.ts';
import type { Reply, Service } from './service.ts';
import type { Stack } from './stack.ts';

interface TableProperties {
  KeySchema: object[];
  AttributeDefinitions: object[];
  GlobalSecondaryIndexes?: object[];
}

// The endpoint has checked the real signature; dynalite only wants to see one.
const AUTHORIZATION = 'AWS4-HMAC-SHA256 Credential=checked, SignedHeaders=host, Signature=checked';

/** dynalite is called in process and never listens, so nothing reaches it unsigned. */
export async function dynamoDbService(stack: Stack, dir: string): Promise<Service> {
  const server = dynalite({ path: join(dir, 'dynamodb'), createTableMs: 0 });

  async function send(action: string, payload: Buffer | string): Promise<Reply> {
    const response = await inject((request, reply) => server.emit('request', request, reply), {
      method: 'POST',
      url: '/',
      payload,
      validate: false,
      headers: {
        authorization: AUTHORIZATION,
        'content-type': 'application/x-amz-json-1.0',
        'x-amz-date': 'checked',
        'x-amz-target': `DynamoDB_20120810.${action}`,
      },
    });
    return { status: response.statusCode, headers: response.headers, body: response.rawPayload };
  }

  const tables = ['Table', 'GlobalTable'].flatMap((type) => stack.all<TableProperties>(`AWS::DynamoDB::${type}`));
  for (const { name: TableName, properties } of tables) {
    const { KeySchema, AttributeDefinitions, GlobalSecondaryIndexes } = properties;
    const table = { TableName, KeySchema, AttributeDefinitions, GlobalSecondaryIndexes };
    const created = await send('CreateTable', JSON.stringify({ ...table, BillingMode: 'PAY_PER_REQUEST' }));
    if (created.status !== 200) {
      if (String(created.body).includes('ResourceInUseException')) continue;
      throw new Error(`The table ${TableName} could not be created: ${created.body}`);
    }
    while (String((await send('DescribeTable', JSON.stringify({ TableName }))).body).includes('CREATING')) {
      await sleep(5);
    }
  }

  return {
    parse(request) {
      const action = targetOf(request);
      const input = parseJson(request.body) as { TableName?: string; RequestItems?: object };
      const names = input.TableName ? [input.TableName] : Object.keys(input.RequestItems ?? {});
      const resources = names.map((name) => arn('dynamodb', `table/${name}`));
      return { action, input, resources, answer: () => send(action, request.body) };
    },
    refuse: jsonRefusal,
  };
}
