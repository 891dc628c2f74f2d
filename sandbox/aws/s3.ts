import { hash } from 'node:crypto';
import { createReadStream, statSync } from 'node:fs';
import type { Fauxqs } from './fauxqs.ts';
import { xmlReply } from './protocols.ts';
import { type ObjectRequest, versionedBuckets } from './s3-versions.ts';
import { AwsError, type Call, header, type Reply, type Request, type Service } from './service.ts';
import type { Stack } from './stack.ts';
import type { State } from './state.ts';

const PARAMETER_HEADERS = /^(if-|content-|range$|x-amz-(?!security-token|user-agent|date|content-sha256))/;

const arnOf = (bucket: string, key = ''): string => `arn:aws:s3:::${bucket}${key && `/${key}`}`;

export function s3Refusal({ name, message, status }: AwsError): Reply {
  return xmlReply({ Error: { Code: name, Message: message } }, status);
}

/** `files` maps `bucket/key` to the assets that a deployment would have uploaded. */
export function s3Service(stack: Stack, fauxqs: Fauxqs, state: State, files: Map<string, string>): Service {
  const store = fauxqs.s3Store;
  for (const { name } of stack.all('AWS::S3::Bucket')) if (!store.hasBucket(name)) store.createBucket(name);
  const answerVersioned = versionedBuckets(stack, fauxqs, state);

  /** Every faulted host reads its lease twice a second, so a plain read skips fauxqs's web framework. */
  function readDirectly({ request, bucket, key }: ObjectRequest): Reply | undefined {
    const file = files.get(`${bucket}/${key}`);
    if (file) return { status: 200, headers: { 'content-length': statSync(file).size }, body: createReadStream(file) };
    const special = Object.keys(request.headers).some((name) => name === 'range' || name.startsWith('if-'));
    if (special || !store.hasBucket(bucket) || !store.peekObject(bucket, key)) return undefined;
    const { body, etag, contentType, lastModified, metadata } = store.getObject(bucket, key);
    const headers = { etag, 'content-type': contentType, 'last-modified': lastModified.toUTCString() };
    return Object.keys(metadata).length > 0 ? undefined : { status: 200, headers, body };
  }

  async function answer(object: ObjectRequest): Promise<Reply> {
    const { request, action, bucket, key } = object;
    checkDigests(request);
    // fauxqs answers 412 here, where S3 answers 404.
    if (action === 'PutObject' && request.headers['if-match'] && !store.peekObject(bucket, key)) {
      throw new AwsError('NoSuchKey', 'The specified key does not exist', 404);
    }
    const direct = request.method === 'GET' && action === 'GetObject' ? readDirectly(object) : undefined;
    return direct ?? (await answerVersioned(object)) ?? fauxqs.send(request);
  }

  function implied({ request, action, bucket, key }: ObjectRequest): Call['implied'] {
    if (action === 'PutObject' && request.headers['if-match']) {
      return [{ action: 'GetObject', resource: arnOf(bucket, key) }];
    }
    // Only whoever may list the bucket is told that a key does not exist.
    const isMissing = action === 'GetObject' && !files.has(`${bucket}/${key}`) && !store.peekObject(bucket, key);
    return isMissing ? [{ action: 'ListBucket', resource: arnOf(bucket) }] : [];
  }

  return {
    parse(request) {
      const [bucket = '', ...parts] = request.path.slice(1).split('/').map(decodeURIComponent);
      const key = parts.join('/');
      const action = actionOf(request, key);
      const object = { request, action, bucket, key };
      return {
        action,
        operation: operationOf(object),
        resources: [arnOf(bucket, key)],
        implied: implied(object),
        input: inputOf(object),
        answer: () => answer(object),
      };
    },
    refuse: s3Refusal,
    throttled: new AwsError('SlowDown', 'Please reduce your request rate', 503),
  };
}

function checkDigests(request: Request): void {
  for (const [name, algorithm] of Object.entries({ 'content-md5': 'md5', 'x-amz-checksum-sha256': 'sha256' })) {
    const digest = header(request, name) ?? request.query.get(name);
    if (digest && digest !== hash(algorithm, request.body, 'base64')) {
      throw new AwsError('BadDigest', `The ${name} you specified did not match what we received`);
    }
  }
}

/** The action as IAM names it. */
function actionOf({ method, query }: Request, key: string): string {
  const version = query.has('versionId') ? 'Version' : '';
  if (method === 'DELETE' || query.has('delete')) return `DeleteObject${version}`;
  if (method === 'PUT' || method === 'POST') return 'PutObject';
  if (key) return `GetObject${version}`;
  return query.has('versions') ? 'ListBucketVersions' : 'ListBucket';
}

function operationOf({ request: { method, query }, action }: ObjectRequest): string {
  if (action === 'ListBucket') return query.has('list-type') ? 'ListObjectsV2' : 'ListObjects';
  if (action === 'ListBucketVersions') return 'ListObjectVersions';
  return `${method.charAt(0)}${method.slice(1).toLowerCase()}Object`;
}

/** The parameters under their names on the wire, without the body and the signature. */
function inputOf({ request: { query, headers }, bucket, key }: ObjectRequest): object {
  return Object.fromEntries([
    ['Bucket', bucket],
    ...(key ? [['Key', key]] : []),
    ...[...query].filter(([name]) => !/^(X-Amz-|x-id$|list-type$|versions$)/.test(name)),
    ...Object.entries(headers).filter(([name]) => PARAMETER_HEADERS.test(name)),
  ]);
}
