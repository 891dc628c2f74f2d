import { createHmac, hash, timingSafeEqual } from 'node:crypto';
import { REGION } from './account.ts';
import { secretKeyOf } from './identity.ts';
import { AwsError, header, type Request } from './service.ts';

/** Who a request says it is from, and for which service. Nothing in it is proven until it is verified. */
export interface Claim {
  accessKeyId: string;
  service: string;
  /** `date/region/service/aws4_request` */
  scope: string;
  signature: string;
}

export interface SignedClaim extends Claim {
  signedHeaders: string;
  date: string;
  /** Only a presigned URL has one. */
  expiresSeconds?: number;
}

const MAX_SKEW_MS = 15 * 60_000;
const MAX_EXPIRES_SECONDS = 7 * 86_400;

export function parseCredential(credential: string, signature: string): Claim {
  const [accessKeyId = '', ...scope] = credential.split('/');
  return { accessKeyId, service: scope[2] ?? '', scope: scope.join('/'), signature };
}

export function readClaim(request: Request): SignedClaim | undefined {
  const parameter = (name: string): string => request.query.get(`X-Amz-${name}`) ?? '';
  if (parameter('Signature')) {
    return {
      ...parseCredential(parameter('Credential'), parameter('Signature')),
      signedHeaders: parameter('SignedHeaders'),
      date: parameter('Date'),
      expiresSeconds: Number(parameter('Expires')),
    };
  }
  const fields = /^AWS4-HMAC-SHA256 Credential=(\S+), ?SignedHeaders=(\S+), ?Signature=(\w+)$/;
  const [, credential, signedHeaders = '', signature = ''] = fields.exec(request.headers.authorization ?? '') ?? [];
  if (!credential) return undefined;
  return { ...parseCredential(credential, signature), signedHeaders, date: header(request, 'x-amz-date') ?? '' };
}

export function checkSignature(secret: string, claim: Claim, stringToSign: string): void {
  const expected = [...claim.scope.split('/'), stringToSign].reduce(
    (key, part) => createHmac('sha256', key).update(part).digest(),
    Buffer.from(`AWS4${secretKeyOf(secret, claim.accessKeyId)}`),
  );
  const given = Buffer.from(claim.signature, 'hex');
  if (given.length !== expected.length || !timingSafeEqual(given, expected)) {
    throw mismatch(claim, 'The request signature we calculated does not match the signature you provided');
  }
  if (claim.scope.split('/')[1] !== REGION) throw mismatch(claim, `Credential should be scoped to ${REGION}`);
}

export function verifyRequest(secret: string, request: Request, claim: SignedClaim): void {
  const names = claim.signedHeaders.split(';');
  const canonical = [
    request.method,
    // Every service but S3 encodes the path a second time.
    claim.service === 's3' ? request.path : request.path.split('/').map(encode).join('/'),
    [...request.query]
      .filter(([name]) => name !== 'X-Amz-Signature')
      .map(([name, value]) => `${encode(name)}\0${encode(value)}`)
      .sort()
      .join('&')
      .replaceAll('\0', '='),
    ...names.map((name) => `${name}:${header(request, name)?.trim().replace(/\s+/g, ' ') ?? ''}`),
    '',
    claim.signedHeaders,
    payloadHash(request, claim),
  ].join('\n');
  checkSignature(secret, claim, ['AWS4-HMAC-SHA256', claim.date, claim.scope, hash('sha256', canonical)].join('\n'));
  checkTime(claim);
  const unsigned = (name: string): boolean => name.startsWith('x-amz-') && !names.includes(name);
  if (claim.service === 's3' && Object.keys(request.headers).some(unsigned)) {
    throw new AwsError('AccessDenied', 'There were headers present in the request which were not signed', 403);
  }
}

function payloadHash(request: Request, claim: SignedClaim): string {
  if (claim.service !== 's3') return hash('sha256', request.body);
  if (claim.expiresSeconds !== undefined) return request.query.get('X-Amz-Content-Sha256') ?? 'UNSIGNED-PAYLOAD';
  const declared = header(request, 'x-amz-content-sha256') ?? '';
  return declared.includes('UNSIGNED-PAYLOAD') ? declared : hash('sha256', request.body);
}

function checkTime(claim: SignedClaim): void {
  const age = Date.now() - Date.parse(claim.date.replace(/^(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)/, '$1-$2-$3T$4:$5:'));
  if (claim.expiresSeconds === undefined) {
    if (!(Math.abs(age) <= MAX_SKEW_MS)) throw mismatch(claim, `Signature expired: it was made at ${claim.date}`);
  } else if (!(claim.expiresSeconds <= MAX_EXPIRES_SECONDS)) {
    throw new AwsError('AuthorizationQueryParametersError', 'X-Amz-Expires must be less than a week');
  } else if (!(age <= claim.expiresSeconds * 1000 && age >= -MAX_SKEW_MS)) {
    throw new AwsError('AccessDenied', 'Request has expired', 403);
  }
}

function mismatch(claim: Claim, message: string): AwsError {
  return new AwsError(claim.service === 's3' ? 'SignatureDoesNotMatch' : 'InvalidSignatureException', message, 403);
}

function encode(text: string): string {
  return encodeURIComponent(text).replace(/[!'()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`);
}
