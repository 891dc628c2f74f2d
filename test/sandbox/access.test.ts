import { createHash } from 'node:crypto';
import * as s3 from '@aws-sdk/client-s3';
import { GetCallerIdentityCommand, STSClient } from '@aws-sdk/client-sts';
import { createPresignedPost } from '@aws-sdk/s3-presigned-post';
import { getSignedUrl } from '@aws-sdk/s3-request-presigner';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { startSandbox, type TestSandbox } from '../support/sandbox.ts';

let sandbox: TestSandbox;
let client: s3.S3Client;
let Bucket: string;

beforeAll(async () => {
  sandbox = await startSandbox({ hosts: [{ count: 1, bare: true }], recordCalls: true });
  client = new s3.S3Client({ ...sandbox.aws(), forcePathStyle: true, requestChecksumCalculation: 'WHEN_REQUIRED' });
  Bucket = sandbox.outputs.LeaseBucketName;
});
afterAll(() => sandbox?.stop());

const whoAmI = (settings) => new STSClient({ ...settings, maxAttempts: 1 }).send(new GetCallerIdentityCommand());
const errorOf = async (response) => /<Code>(\w+)/.exec(await (await response).text())?.[1];

test('a key proves who is calling, and a wrong secret, region or clock is refused', async () => {
  const alice = sandbox.aws({ user: 'alice' });
  expect((await whoAmI(alice)).Arn).toBe('arn:aws:iam::000000000000:user/alice');
  const asBob = { ...alice.credentials, accessKeyId: sandbox.aws({ user: 'bob' }).credentials.accessKeyId };
  await expect(whoAmI({ ...alice, credentials: asBob })).rejects.toThrow(/does not match/);
  await expect(whoAmI({ ...alice, region: 'eu-west-1' })).rejects.toThrow(/scoped to/);
  await expect(whoAmI({ ...alice, systemClockOffset: -3_600_000 })).rejects.toThrow(/expired/);
});

test('nothing answers an unsigned request', async () => {
  const { endpoint } = sandbox.aws();
  const statuses = await Promise.all([
    fetch(`${sandbox.outputs.ApiUrl}/status`),
    fetch(`${endpoint}/${Bucket}`),
    fetch(`${endpoint}/_fauxqs/queues`),
    fetch(`${endpoint}/sandbox/metrics`, { method: 'POST', body: '[]' }),
    fetch(endpoint, { method: 'POST', headers: { 'x-amz-target': 'Events' } }),
  ]);
  expect(statuses.map(({ status }) => status)).toEqual([403, 403, 403, 403, 403]);
});

test("a viewer is held to the stack's policy, and a function's calls are recorded under its name", async () => {
  const viewer = sandbox.apiAs({ role: 'viewer', session: 'vera' });
  await viewer('status', {});
  await expect(viewer('kill', {})).rejects.toMatchObject({ status: 403 });
  const call = { caller: expect.stringContaining('Api'), service: 'dynamodb', status: 200 };
  expect(await sandbox.control('Calls')).toContainEqual(expect.objectContaining(call));
});

test('a presigned URL works for its key until it expires', async () => {
  const Key = "a b/é+(1)'";
  await client.send(new s3.PutObjectCommand({ Bucket, Key, Body: 'lease' }));
  const sign = (options) => getSignedUrl(client, new s3.GetObjectCommand({ Bucket, Key }), options);
  const url = await sign({ expiresIn: 60 });
  expect(await (await fetch(url)).text()).toBe('lease');
  expect(await errorOf(fetch(url.replace('a%20b', 'other')))).toBe('SignatureDoesNotMatch');
  const old = await sign({ expiresIn: 60, signingDate: new Date(Date.now() - 62_000) });
  expect(await errorOf(fetch(old))).toBe('AccessDenied');
});

test.each([
  ['content-md5', 'md5', 'ContentMD5'],
  ['x-amz-checksum-sha256', 'sha256', 'ChecksumSHA256'],
])('a signed %s allows one body', async (name, algorithm, field) => {
  const digest = createHash(algorithm).update('stop').digest('base64');
  const command = new s3.PutObjectCommand({ Bucket, Key: 'fixed', [field]: digest });
  const url = await getSignedUrl(client, command, { unhoistableHeaders: new Set([name]) });
  const put = (body, headers) => fetch(url, { method: 'PUT', body, headers });
  expect(await errorOf(put('live', { [name]: digest }))).toBe('BadDigest');
  expect(await errorOf(put('live', {}))).toBe('SignatureDoesNotMatch');
  expect((await put('stop', { [name]: digest })).status).toBe(200);
});

test('a form upload is held to its policy', async () => {
  async function upload(extra, body, Expires = 60) {
    const Conditions = [['content-length-range', 1, 10]];
    const post = await createPresignedPost(client, { Bucket, Key: 'reports/${filename}', Conditions, Expires });
    const form = new FormData();
    for (const [name, value] of Object.entries({ ...post.fields, key: 'reports/1', ...extra })) form.set(name, value);
    form.set('file', new Blob([body]));
    return fetch(post.url, { method: 'POST', body: form });
  }
  expect((await upload({}, 'fine')).status).toBe(204);
  expect(await errorOf(upload({ key: 'leases/1' }, 'fine'))).toBe('AccessDenied');
  expect(await errorOf(upload({ acl: 'public-read' }, 'fine'))).toBe('AccessDenied');
  expect(await errorOf(upload({}, 'fine', -5))).toBe('AccessDenied');
  expect(await errorOf(upload({}, 'far too long a body'))).toBe('EntityTooLarge');
  expect(await errorOf(upload({ 'X-Amz-Signature': '00' }, 'fine'))).toBe('SignatureDoesNotMatch');
});

test('the audit bucket keeps every version, and wants a checksum', async () => {
  const object = { Bucket: sandbox.outputs.AuditBucketName, Key: 'test/kept' };
  const put = (Body) => client.send(new s3.PutObjectCommand({ ...object, Body, ChecksumAlgorithm: 'SHA256' }));
  await expect(client.send(new s3.PutObjectCommand({ ...object, Body: 'x' }))).rejects.toThrow(/checksum/);
  const { VersionId } = await put('first');
  await put('second');
  await client.send(new s3.DeleteObjectCommand(object));
  await expect(client.send(new s3.DeleteObjectCommand({ ...object, VersionId }))).rejects.toThrow(/object lock/);
  const listed = await client.send(new s3.ListObjectVersionsCommand({ Bucket: object.Bucket, Prefix: 'test/' }));
  expect([listed.Versions.length, listed.DeleteMarkers.length]).toEqual([2, 1]);
  const first = await client.send(new s3.GetObjectCommand({ ...object, VersionId }));
  expect(await first.Body.transformToString()).toBe('first');
});

test('a service can be made to throttle, fail or hang', async () => {
  await sandbox.control('Disrupt', { service: 'sts', mode: 'throttle', times: 1 });
  await expect(whoAmI(sandbox.aws())).rejects.toMatchObject({ name: 'Throttling' });
  await whoAmI(sandbox.aws());
  await sandbox.control('Disrupt', { service: 'sts', mode: 'fail', caller: 'bob' });
  await expect(whoAmI(sandbox.aws({ user: 'bob' }))).rejects.toMatchObject({ name: 'InternalError' });
  await whoAmI(sandbox.aws());
  await sandbox.control('Disrupt', { service: 'sts', mode: 'hang' });
  const requestHandler = { requestTimeout: 300, throwOnRequestTimeout: true };
  await expect(whoAmI({ ...sandbox.aws(), requestHandler })).rejects.toMatchObject({ name: 'TimeoutError' });
  await sandbox.control('Restore');
  await whoAmI(sandbox.aws());
});
