import { parseJson } from './protocols.ts';
import { AwsError, header, type Request } from './service.ts';
import { type Claim, checkSignature, parseCredential } from './signature.ts';

type Condition = Record<string, string> | [operator: string, subject: string | number, value: string | number];

export function isFormUpload(request: Request): boolean {
  return request.method === 'POST' && (header(request, 'content-type') ?? '').startsWith('multipart/form-data');
}

/** Holds an S3 form upload to its signed policy. Gives the signer, and the key that the upload names. */
export async function verifyFormUpload(secret: string, request: Request): Promise<Claim & { key: string }> {
  const { fields, size } = await readForm(request);
  const encoded = fields.get('policy') ?? '';
  const claim = parseCredential(fields.get('x-amz-credential') ?? '', fields.get('x-amz-signature') ?? '');
  checkSignature(secret, { ...claim, service: 's3' }, encoded);

  const policy = parseJson(Buffer.from(encoded, 'base64')) as { expiration: string; conditions: Condition[] };
  if (!(Date.parse(policy.expiration) > Date.now())) throw denied('Policy expired');
  fields.set('bucket', request.path.split('/')[1] ?? '');
  const uncovered = new Set(fields.keys()).difference(new Set(['policy', 'x-amz-signature']));
  for (const condition of policy.conditions) {
    const [operator, subject, value] = Array.isArray(condition)
      ? condition
      : ['eq', ...(Object.entries(condition)[0] ?? [])];
    if (operator === 'content-length-range') {
      if (size < Number(subject)) throw new AwsError('EntityTooSmall', 'Your proposed upload is too small');
      if (size > Number(value)) throw new AwsError('EntityTooLarge', 'Your proposed upload is too large');
      continue;
    }
    const name = String(subject).replace(/^\$/, '').toLowerCase();
    const actual = fields.get(name) ?? '';
    const holds = operator === 'starts-with' ? actual.startsWith(String(value)) : actual === value;
    if (!holds) throw denied(`Policy Condition failed: ${JSON.stringify(condition)}`);
    uncovered.delete(name);
  }
  if (uncovered.size > 0) throw denied(`Extra input fields: ${[...uncovered].join(', ')}`);
  return { ...claim, service: 's3', key: fields.get('key') ?? '' };
}

async function readForm(request: Request): Promise<{ fields: Map<string, string>; size: number }> {
  const headers = { 'content-type': header(request, 'content-type') ?? '' };
  const form = await new Response(request.body, { headers }).formData().catch(() => {
    throw new AwsError('MalformedPOSTRequest', 'The body of your POST request is not well-formed multipart/form-data');
  });
  const fields = new Map<string, string>();
  for (const [name, value] of form) {
    // S3 ignores whatever follows the file.
    if (name === 'file') return { fields, size: typeof value === 'string' ? Buffer.byteLength(value) : value.size };
    if (fields.has(name.toLowerCase())) throw new AwsError('InvalidArgument', `POST accepts only one ${name} field`);
    fields.set(name.toLowerCase(), String(value));
  }
  throw new AwsError('InvalidArgument', 'POST requires exactly one file upload per request');
}

function denied(reason: string): AwsError {
  return new AwsError('AccessDenied', `Invalid according to Policy: ${reason}`, 403);
}
