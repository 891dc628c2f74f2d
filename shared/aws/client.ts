import type { S3ClientConfig } from '@aws-sdk/client-s3';

export interface Patience {
  /** For one attempt. */
  timeoutMs?: number;
  maxAttempts?: number;
}

export interface ClientConfig {
  maxAttempts: number;
  retryMode: 'standard';
  requestHandler: Record<string, unknown>;
}

/**
 * What every SDK client is made with. Left alone, the SDK waits for ever, and one hung call could use up a revert.
 * The standard retry mode backs off with full jitter. Region, credentials and `AWS_ENDPOINT_URL` are the SDK's own.
 */
export function clientConfig({ timeoutMs = 5000, maxAttempts = 4 }: Patience = {}): ClientConfig {
  // The wait for a pooled socket counts as connecting, so the pool is wider than any of our fan-outs.
  // An idle socket is closed, because Lambda drops a frozen function's connections without telling it.
  const agent = { keepAlive: true, maxSockets: 256, timeout: timeoutMs };
  return {
    maxAttempts,
    retryMode: 'standard',
    requestHandler: {
      connectionTimeout: Math.min(timeoutMs, 2000),
      requestTimeout: timeoutMs,
      throwOnRequestTimeout: true,
      // `requestTimeout` ends with the headers; this one covers a body that stalls.
      socketTimeout: timeoutMs,
      httpAgent: agent,
      httpsAgent: agent,
    },
  };
}

export function s3ClientConfig(patience?: Patience): S3ClientConfig {
  return {
    ...clientConfig(patience),
    forcePathStyle: Boolean(process.env.AWS_ENDPOINT_URL_S3 || process.env.AWS_ENDPOINT_URL),
    // Otherwise presigned URLs carry the checksum of an empty body. A call that needs a checksum names one.
    requestChecksumCalculation: 'WHEN_REQUIRED',
    responseChecksumValidation: 'WHEN_REQUIRED',
  };
}

interface SdkError {
  name?: string;
  $metadata?: { httpStatusCode?: number; attempts?: number };
}

export function isAwsError(error: unknown, ...names: string[]): boolean {
  return names.includes((error as SdkError | undefined)?.name ?? '');
}

export function httpStatus(error: unknown): number | undefined {
  return (error as SdkError | undefined)?.$metadata?.httpStatusCode;
}

/** When true, an earlier attempt of the same call may have succeeded without our hearing of it. */
export function wasRetried(error: unknown): boolean {
  return ((error as SdkError | undefined)?.$metadata?.attempts ?? 1) > 1;
}
