import { randomUUID } from 'node:crypto';
import type { Fauxqs } from './fauxqs.ts';
import { xmlReply } from './protocols.ts';
import { AwsError, page, type Reply, type Request, unsupported } from './service.ts';
import type { Stack } from './stack.ts';
import type { State } from './state.ts';

export interface ObjectRequest {
  request: Request;
  action: string;
  bucket: string;
  key: string;
}

interface BucketProperties {
  VersioningConfiguration?: { Status: string };
  ObjectLockConfiguration?: { Rule?: object };
}

interface Version {
  bucket: string;
  key: string;
  id: string;
  at: string;
  /** Absent in a delete marker. */
  base64?: string;
}

const MAX_KEYS = 1000;

/** Adds versions and Object Lock, which fauxqs lacks. The result gives no reply for a request that needs neither. */
export function versionedBuckets(
  stack: Stack,
  fauxqs: Fauxqs,
  state: State,
): (object: ObjectRequest) => Promise<Reply | undefined> {
  const versions = state.collection<Version>('object_versions');
  const buckets = new Map(stack.all<BucketProperties>('AWS::S3::Bucket').map((it) => [it.name, it.properties]));

  async function write({ request, action, bucket, key }: ObjectRequest): Promise<Reply> {
    if (!key || request.headers['content-encoding']) throw unsupported('this kind of write to a versioned bucket');
    const checked = Object.keys(request.headers).some((name) => /^(content-md5|x-amz-checksum-)/.test(name));
    if (action === 'PutObject' && buckets.get(bucket)?.ObjectLockConfiguration?.Rule && !checked) {
      throw new AwsError('InvalidRequest', 'Content-MD5 or a checksum header is required under Object Lock');
    }
    const reply = await fauxqs.send(request);
    if (reply.status >= 300) return reply;
    const id = randomUUID();
    const base64 = action === 'PutObject' ? request.body.toString('base64') : undefined;
    versions.set(id, { bucket, key, id, at: new Date().toISOString(), base64 });
    return { ...reply, headers: { ...reply.headers, 'x-amz-version-id': id } };
  }

  function read({ request, bucket, key }: ObjectRequest): Reply {
    const version = versions.get(request.query.get('versionId') ?? '');
    if (version?.bucket !== bucket || version.key !== key) {
      throw new AwsError('NoSuchVersion', 'The specified version does not exist', 404);
    }
    if (version.base64 === undefined) throw new AwsError('MethodNotAllowed', 'The version is a delete marker', 405);
    return { status: 200, headers: { 'x-amz-version-id': version.id }, body: Buffer.from(version.base64, 'base64') };
  }

  function list({ request: { query }, bucket }: ObjectRequest): Reply {
    const all = versions
      .values()
      .filter((version) => version.bucket === bucket && version.key.startsWith(query.get('prefix') ?? ''))
      .reverse()
      .sort((a, b) => Buffer.compare(Buffer.from(a.key), Buffer.from(b.key)));
    const size = Math.min(MAX_KEYS, Number(query.get('max-keys') ?? MAX_KEYS));
    const { items, next } = page(all, size, query.get('version-id-marker') ?? undefined);
    const entries = (markers: boolean): object[] =>
      items
        .filter(({ base64 }) => (base64 === undefined) === markers)
        .map(({ key, id, at }) => ({
          Key: key,
          VersionId: id,
          LastModified: at,
          IsLatest: all.find((version) => version.key === key)?.id === id,
        }));
    return xmlReply({
      ListVersionsResult: {
        IsTruncated: next !== undefined,
        NextKeyMarker: next && items.at(-1)?.key,
        NextVersionIdMarker: next,
        Version: entries(false),
        DeleteMarker: entries(true),
      },
    });
  }

  return async (object) => {
    if (buckets.get(object.bucket)?.VersioningConfiguration?.Status !== 'Enabled') return undefined;
    if (object.action === 'PutObject' || object.action === 'DeleteObject') return write(object);
    if (object.action === 'GetObjectVersion') return read(object);
    if (object.action === 'ListBucketVersions') return list(object);
    if (object.action !== 'DeleteObjectVersion') return undefined;
    throw new AwsError('AccessDenied', 'Access Denied because object protected by object lock', 403);
  };
}
