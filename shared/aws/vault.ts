import { GetObjectCommand, ListObjectVersionsCommand, PutObjectCommand, S3Client } from '@aws-sdk/client-s3';
import type { Vault } from '../ports/governance.ts';
import { httpStatus, s3ClientConfig } from './client.ts';

const ALREADY_WRITTEN = 412;

/** The bucket's default retention locks whatever is put. */
export function s3Vault(bucket: string): Vault {
  const client = new S3Client(s3ClientConfig());
  return {
    async put(key, body) {
      try {
        await client.send(
          // A put under retention must carry a checksum.
          new PutObjectCommand({ Bucket: bucket, Key: key, Body: body, IfNoneMatch: '*', ChecksumAlgorithm: 'SHA256' }),
        );
      } catch (error) {
        if (httpStatus(error) !== ALREADY_WRITTEN) throw error;
      }
    },

    async versions(prefix) {
      const found: { key: string; versionId: string }[] = [];
      let markers: { KeyMarker?: string; VersionIdMarker?: string } | undefined = {};
      while (markers) {
        const command: ListObjectVersionsCommand = new ListObjectVersionsCommand({
          Bucket: bucket,
          Prefix: prefix,
          ...markers,
        });
        const page = await client.send(command);
        // Delete markers are listed apart, so they hide nothing here.
        for (const { Key = '', VersionId = 'null' } of page.Versions ?? [])
          found.push({ key: Key, versionId: VersionId });
        markers = page.IsTruncated
          ? { KeyMarker: page.NextKeyMarker, VersionIdMarker: page.NextVersionIdMarker }
          : undefined;
      }
      return found;
    },

    async get(key, versionId) {
      const { Body } = await client.send(new GetObjectCommand({ Bucket: bucket, Key: key, VersionId: versionId }));
      return (await Body?.transformToString()) ?? '';
    },
  };
}
