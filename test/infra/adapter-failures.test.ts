import { createHash } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import { DynamoDBClient, ListTablesCommand } from '@aws-sdk/client-dynamodb';
import { describe, expect, test, vi } from 'vitest';
import { apiClient } from '../../shared/aws/api-client.ts';
import { clientConfig } from '../../shared/aws/client.ts';
import { ssmCommandReader } from '../../shared/aws/command-reader.ts';
import { ec2Fleet } from '../../shared/aws/fleet.ts';
import { ssmLauncher } from '../../shared/aws/launcher.ts';
import { s3Leases } from '../../shared/aws/leases.ts';
import { queueOutbox } from '../../shared/aws/outbox.ts';
import { ssmReverter } from '../../shared/aws/reverter.ts';
import { dynamoTable } from '../../shared/aws/table.ts';
import { ThrottledError, UnknownHostError } from '../../shared/ports/commands.ts';
import { jsonError, scriptedAws, xmlError } from './scripted-aws.ts';

describe('a table write whose reply was lost', () => {
  const key = { partition: 'p', sort: 's' };
  const refused = jsonError('ConditionalCheckFailedException');
  const storedAs = (revision) => (requests) => {
    const { Item } = requests[0].json;
    return [200, { Item: { ...Item, revision: { S: revision(Item.revision.S) } } }];
  };

  test.each([
    ['it is what is stored', (ours) => ours, true],
    ['another write has built on it', (ours) => `later.${ours}`, true],
    ['another write came first', () => 'theirs.old', false],
  ])('when %s', async (_, revision, succeeded) => {
    await scriptedAws('drop', refused, storedAs(revision));
    expect(await dynamoTable('t').put(key, 1, { expect: 'old' })).toBe(succeeded);
  });
});

test('a connection that has lain idle is not used again', async () => {
  await scriptedAws([200, {}, { connection: 'keep-alive' }]);
  const client = new DynamoDBClient(clientConfig({ timeoutMs: 1000, maxAttempts: 20 }));
  await client.send(new ListTablesCommand());
  const { freeSockets } = client.config.requestHandler.httpHandlerConfigs().httpAgent;
  await vi.waitFor(() => expect(Object.values(freeSockets).flat()).toMatchObject([{ timeout: 1000 }]), { interval: 1 });
  await vi.waitFor(() => expect(Object.values(freeSockets).flat()).toEqual([]), 30_000);
});

test('an item of another format is refused', async () => {
  await scriptedAws([200, { Item: { pk: { S: 'p' }, sk: { S: 's' }, format: { N: '2' }, json: { S: '1' } } }]);
  await expect(dynamoTable('t').get({ partition: 'p', sort: 's' })).rejects.toThrow('p/s: its format is 2');
});

describe('a lease write', () => {
  const written = [200, '', { etag: '"new"' }];

  test.each([
    ['meets another write in flight', xmlError(409, 'ConditionalRequestConflict')],
    ['hangs', 'hang'],
  ])('is repeated, under the same condition, when it %s', async (_, first) => {
    const requests = await scriptedAws(first, written);
    expect(await s3Leases('bucket').put('lease', 'ours', '"old"')).toBe('"new"');
    expect(requests.map(({ headers }) => headers['if-match'])).toEqual(['"old"', '"old"']);
    expect(requests[0].url).toMatch(/^\/bucket\/lease/);
  });

  test.each([
    ['ours', '"stored"'],
    ['a tombstone', undefined],
  ])('whose reply was lost finds %s, and gives %s', async (body, etag) => {
    await scriptedAws('drop', xmlError(412, 'PreconditionFailed'), [200, body, { etag: '"stored"' }]);
    expect(await s3Leases('bucket').put('lease', 'ours', '"old"')).toBe(etag);
  });

  test('that is denied is an error, not a failed condition', async () => {
    await scriptedAws(xmlError(403, 'AccessDenied'));
    await expect(s3Leases('bucket').put('lease', 'ours', null)).rejects.toMatchObject({ name: 'AccessDenied' });
  });
});

test('what a host may write is part of the signature', async () => {
  const leases = s3Leases('bucket');
  const { url, headers } = await leases.signFixedWrite('lease', 'stop');
  expect(new URL(url).searchParams.get('X-Amz-SignedHeaders')).toBe('host;x-amz-checksum-sha256');
  expect(headers).toEqual({ 'x-amz-checksum-sha256': createHash('sha256').update('stop').digest('base64') });

  const { conditions } = JSON.parse(atob((await leases.signUploads('reports/run/0/')).fields.Policy));
  expect(conditions.filter(Array.isArray)).toEqual([
    ['content-length-range', 1, expect.any(Number)],
    ['starts-with', '$key', 'reports/run/0/'],
  ]);
});

describe('Run Command', () => {
  const files = { agent: 'old.cjs', runtimeX64: 'x64.tgz', runtimeArm64: 'arm64.tgz' };
  const deployed = { injectDocument: 'inject', observeDocument: 'observe', agentSha256: 'abc123', files };
  const plan = { runId: 'run-1', step: 2, hosts: { 'i-1': {}, 'i-2': {} } };
  const release = JSON.stringify({ versions: { inject: '1' }, files });
  const launch = (pinned = release) =>
    ssmLauncher({ mode: 'inject', document: 'inject', bucket: 'assets' }).launch(plan, pinned);
  const accepted = [200, { Command: { CommandId: 'c1' } }];

  test('a launch keeps to the release that its run pinned', async () => {
    const document = (requests) => [
      200,
      { Content: '..abc123..', DocumentVersion: requests.at(-1).json.Name === 'inject' ? '7' : '4' },
    ];
    const requests = await scriptedAws(document, document, accepted);
    expect(await launch(await ssmCommandReader(deployed).currentRelease())).toBe('c1');
    expect(requests[0].json.DocumentVersion).toBe('$LATEST');
    const { json } = requests[2];
    expect(json).toMatchObject({ DocumentVersion: '7', InstanceIds: ['i-1', 'i-2'], Comment: 'run-1 step 2' });
    expect(json.Parameters.agentUrl[0]).toMatch(/\/assets\/old\.cjs\?.*X-Amz-Signature=/);
    expect(JSON.parse(atob(json.Parameters.plan[0]))).toEqual(plan);
  });

  test('there is no release while the documents and the function disagree', async () => {
    await scriptedAws([200, { Content: 'another agent', DocumentVersion: '8' }]);
    await expect(ssmCommandReader(deployed).currentRelease()).rejects.toThrow('being updated');
  });

  test.each([
    [jsonError('ThrottlingException'), ThrottledError],
    [jsonError('InvalidInstanceId'), UnknownHostError],
    [[500, {}], Error],
    ['drop', Error],
  ])('a launch that gets %j is never sent again', async (reply, kind) => {
    const requests = await scriptedAws(reply, accepted);
    await expect(launch()).rejects.toBeInstanceOf(kind);
    expect(requests).toHaveLength(1);
  });

  test("a revert is sent again, and one host's failure stops no other's", async () => {
    const requests = await scriptedAws(jsonError('ThrottlingException'), 'drop', accepted);
    expect(await ssmReverter('revert').revert({ runId: 'run-1', step: 0, hostIds: ['i-1'], force: true })).toBe('c1');
    expect(requests[2].json).toMatchObject({
      DocumentVersion: '$LATEST',
      MaxErrors: '100%',
      MaxConcurrency: '100%',
      Parameters: { runId: ['run-1'], step: ['0'], force: ['true'] },
    });
  });

  test('a command that Run Command does not know yet has no results', async () => {
    await scriptedAws(jsonError('InvalidCommandId'));
    expect(await ssmCommandReader(deployed).results('c1')).toEqual([]);
  });

  test('results are read to the last page, and an unknown status is no success', async () => {
    const invocation = (Status, StatusDetails) => ({ InstanceId: 'i-1', Status, StatusDetails });
    await scriptedAws(
      [200, { CommandInvocations: [invocation('Delayed'), invocation('Success')], NextToken: 'more' }],
      [200, { CommandInvocations: [invocation('TimedOut', 'Delivery Timed Out'), invocation('Novel')] }],
    );
    const results = await ssmCommandReader(deployed).results('c1');
    expect(results.map(({ state }) => state)).toEqual(['pending', 'succeeded', 'failed', 'failed']);
    expect(results[2].detail).toBe('DeliveryTimedOut');
  });
});

test('EC2 is asked for every value, at most 200 at a time', async () => {
  const requests = await scriptedAws([200, '<DescribeInstancesResponse></DescribeInstancesResponse>']);
  const apps = Array.from({ length: 300 }, (_, n) => `app-${n}`);
  await ec2Fleet().running({ app: apps, squall: ['inject', 'pods'] });
  const asked = requests.map(({ body }) =>
    [...new URLSearchParams(body)].flatMap(([name, value]) => (name.includes('.Value.') ? [value] : [])),
  );
  expect(Math.max(...asked.map((values) => values.length))).toBeLessThanOrEqual(200);
  expect(asked.flat().filter((value) => value.startsWith('app-'))).toEqual(apps);
});

test.each([
  ['ThrottlingException', 2, undefined],
  ['AccessDeniedException', 1, expect.stringContaining('AccessDeniedException')],
])('an event refused with %s inside a 200 is sent %i times', async (ErrorCode, times, message) => {
  const requests = await scriptedAws([200, { FailedEntryCount: 1, Entries: [{ ErrorCode }] }], [200, {}]);
  const failure = await queueOutbox('unused')
    .publish('Run Finished', {})
    .catch((error) => error.message);
  expect([requests.length, failure]).toEqual([times, message]);
});

test("the API's client asks for a compressed answer, and reads it", async () => {
  const requests = await scriptedAws([200, gzipSync('{"runs":["慢"]}'), { 'content-encoding': 'gzip' }]);
  const identity = { region: 'us-east-1', credentials: { accessKeyId: 'a', secretAccessKey: 's' } };
  expect(await apiClient(process.env.AWS_ENDPOINT_URL, identity)('status', {})).toEqual({ runs: ['慢'] });
  expect(requests[0].headers['accept-encoding']).toBe('gzip');
});
