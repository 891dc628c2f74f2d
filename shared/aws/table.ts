import { randomBytes } from 'node:crypto';
import { gunzipSync, gzipSync } from 'node:zlib';
import {
  type AttributeValue,
  DeleteItemCommand,
  DynamoDBClient,
  GetItemCommand,
  PutItemCommand,
  QueryCommand,
} from '@aws-sdk/client-dynamodb';
import type { Item, Key, Query, Table, WriteOptions } from '../ports/table.ts';
import { clientConfig, isAwsError, wasRetried } from './client.ts';

type Attributes = Record<string, AttributeValue>;

const FORMAT = '1';
const COMPRESS_ABOVE_BYTES = 4096;
/** DynamoDB's 400 KB, less room for the keys and the other attributes. */
const MOST_VALUE_BYTES = 396 * 1024;
const REMEMBERED_WRITES = 8;

function keyAttributes({ partition, sort }: Key): Attributes {
  return { pk: { S: partition }, sk: { S: sort } };
}

function valueAttributes(key: Key, value: unknown): Attributes {
  const json = JSON.stringify(value);
  if (Buffer.byteLength(json) <= COMPRESS_ABOVE_BYTES) return { json: { S: json } };
  const gzip = gzipSync(json);
  if (gzip.length > MOST_VALUE_BYTES) {
    throw new Error(
      `Cannot store ${key.partition}/${key.sort}: it is ${gzip.length} bytes compressed, and an item holds ${MOST_VALUE_BYTES}`,
    );
  }
  return { gzip: { B: gzip } };
}

function toItem<T>({ pk, sk, format, revision, json, gzip }: Attributes): Item<T> {
  const key = { partition: pk?.S ?? '', sort: sk?.S ?? '' };
  if (format?.N !== FORMAT) {
    throw new Error(`Cannot read ${key.partition}/${key.sort}: its format is ${format?.N}, and ours is ${FORMAT}`);
  }
  const text = gzip?.B ? gunzipSync(gzip.B).toString() : (json?.S ?? '');
  return { key, value: JSON.parse(text), revision: revision?.S ?? '' };
}

function rangeCondition({ from, to }: Query): string {
  if (from && to) return ' AND sk BETWEEN :from AND :to';
  if (from) return ' AND sk >= :from';
  return to ? ' AND sk <= :to' : '';
}

export function dynamoTable(TableName: string): Table {
  const client = new DynamoDBClient(clientConfig({ maxAttempts: 6 }));

  async function get<T>(key: Key): Promise<Item<T> | undefined> {
    const { Item } = await client.send(
      new GetItemCommand({ TableName, Key: keyAttributes(key), ConsistentRead: true }),
    );
    return Item && toItem<T>(Item);
  }

  async function put<T>(key: Key, value: T, { expect, expiresAt }: WriteOptions = {}): Promise<boolean> {
    // A revision also names the writes before it. So when a reply is lost, the writer can tell
    // that its write took effect, even though others have built on it since.
    const write = randomBytes(9).toString('base64url');
    const revision = [write, ...(expect?.split('.') ?? [])].slice(0, REMEMBERED_WRITES).join('.');
    const Item: Attributes = {
      ...keyAttributes(key),
      ...valueAttributes(key, value),
      format: { N: FORMAT },
      revision: { S: revision },
      ...(expiresAt !== undefined && { expiresAt: { N: String(Math.ceil(expiresAt / 1000)) } }),
    };
    const condition =
      typeof expect === 'string'
        ? { ConditionExpression: 'revision = :expect', ExpressionAttributeValues: { ':expect': { S: expect } } }
        : expect === null && { ConditionExpression: 'attribute_not_exists(pk)' };
    try {
      await client.send(new PutItemCommand({ TableName, Item, ...condition }));
      return true;
    } catch (error) {
      if (!isAwsError(error, 'ConditionalCheckFailedException')) throw error;
      return wasRetried(error) && Boolean((await get(key))?.revision.includes(write));
    }
  }

  async function remove(key: Key, expect?: string): Promise<boolean> {
    const condition = expect !== undefined && {
      ConditionExpression: 'attribute_not_exists(pk) OR revision = :expect',
      ExpressionAttributeValues: { ':expect': { S: expect } },
    };
    try {
      await client.send(new DeleteItemCommand({ TableName, Key: keyAttributes(key), ...condition }));
      return true;
    } catch (error) {
      if (isAwsError(error, 'ConditionalCheckFailedException')) return false;
      throw error;
    }
  }

  async function query<T>(request: Query): Promise<Item<T>[]> {
    const { partition, from, to, descending, limit } = request;
    // DynamoDB refuses these empty ranges, where it could have found nothing.
    if (limit === 0 || to === '' || (from && to && Buffer.from(from).compare(Buffer.from(to)) > 0)) return [];
    const items: Item<T>[] = [];
    let start: Attributes | undefined;
    do {
      const page = await client.send(
        new QueryCommand({
          TableName,
          KeyConditionExpression: `pk = :partition${rangeCondition(request)}`,
          ExpressionAttributeValues: {
            ':partition': { S: partition },
            ...(from && { ':from': { S: from } }),
            ...(to && { ':to': { S: to } }),
          },
          ScanIndexForward: !descending,
          ConsistentRead: true,
          Limit: limit === undefined ? undefined : limit - items.length,
          ExclusiveStartKey: start,
        }),
      );
      for (const attributes of page.Items ?? []) items.push(toItem<T>(attributes));
      start = page.LastEvaluatedKey;
    } while (start && items.length !== limit);
    return items;
  }

  return { get, put, delete: remove, query };
}
