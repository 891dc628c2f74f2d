import { createHash } from 'node:crypto';
import {
  DeleteObjectCommand,
  GetObjectCommand,
  PutObjectCommand,
  paginateListObjectsV2,
  S3Client,
} from '@aws-sdk/client-s3';
import { createPresignedPost } from '@aws-sdk/s3-presigned-post';
import { getSignedUrl } from '@aws-sdk/s3-request-presigner';
import type { LeaseBucket, ListedObject, StoredObject } from '../ports/leases.ts';
import { httpStatus, isAwsError, s3ClientConfig, wasRetried } from './client.ts';
import { backOff } from './system.ts';

/** Hosts report recovery long after the lease's last renewal. A URL also dies with the credentials that signed it. */
const LINK_SECONDS = 6 * 3600;
const MOST_UPLOAD_BYTES = 256 * 1024;
const MOST_CONFLICTS = 4;
const CHECKSUM_HEADER = 'x-amz-checksum-sha256';

export function s3Leases(Bucket: string): LeaseBucket {
  // Short, so that a renewal that hangs is tried again well inside the lease's time-out.
  const client = new S3Client(s3ClientConfig({ timeoutMs: 2500 }));

  async function get(Key: string): Promise<StoredObject | undefined> {
    try {
      const { Body, ETag = '' } = await client.send(new GetObjectCommand({ Bucket, Key }));
      return { body: (await Body?.transformToString()) ?? '', etag: ETag };
    } catch (error) {
      if (isAwsError(error, 'NoSuchKey')) return undefined;
      throw error;
    }
  }

  async function put(Key: string, Body: string, expect?: string | null): Promise<string | undefined> {
    const condition = expect === null ? { IfNoneMatch: '*' } : { IfMatch: expect };
    for (let attempt = 1; ; attempt++) {
      try {
        return (await client.send(new PutObjectCommand({ Bucket, Key, Body, ...condition }))).ETag;
      } catch (error) {
        if (isAwsError(error, 'NoSuchKey')) return undefined;
        if (httpStatus(error) === 412) {
          // The write that stands in our way may be our own, whose reply was lost.
          const stored = attempt > 1 || wasRetried(error) ? await get(Key) : undefined;
          return stored?.body === Body ? stored.etag : undefined;
        }
        // 409 says only that another write was under way, not that the condition failed.
        if (httpStatus(error) !== 409 || attempt === MOST_CONFLICTS) throw error;
        await backOff(attempt);
      }
    }
  }

  async function list(Prefix: string): Promise<ListedObject[]> {
    const objects: ListedObject[] = [];
    for await (const { Contents = [] } of paginateListObjectsV2({ client }, { Bucket, Prefix })) {
      objects.push(...Contents.map(({ Key = '', LastModified }) => ({ key: Key, modifiedAt: Number(LastModified) })));
    }
    return objects;
  }

  return {
    get,
    put,
    list,
    remove: async (Key) => void (await client.send(new DeleteObjectCommand({ Bucket, Key }))),
    signRead: (Key) => getSignedUrl(client, new GetObjectCommand({ Bucket, Key }), { expiresIn: LINK_SECONDS }),
    async signFixedWrite(Key, body) {
      const ChecksumSHA256 = createHash('sha256').update(body).digest('base64');
      const url = await getSignedUrl(client, new PutObjectCommand({ Bucket, Key, ChecksumSHA256 }), {
        expiresIn: LINK_SECONDS,
        // S3 checks the body against a header, but not against a query parameter.
        unhoistableHeaders: new Set([CHECKSUM_HEADER]),
      });
      return { url, headers: { [CHECKSUM_HEADER]: ChecksumSHA256 } };
    },
    signUploads: (prefix, mostBytes = MOST_UPLOAD_BYTES) =>
      createPresignedPost(client, {
        Bucket,
        // This ending makes the form's condition on the key a `starts-with`.
        Key: `${prefix}\${filename}`,
        Conditions: [['content-length-range', 1, mostBytes]],
        Expires: LINK_SECONDS,
      }),
  };
}
