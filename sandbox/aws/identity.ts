import { createHash, createHmac } from 'node:crypto';
import { ACCOUNT } from './account.ts';

export interface Credentials {
  accessKeyId: string;
  secretAccessKey: string;
  sessionToken?: string;
}

/** An IAM user, or one session of a role. A Lambda's session is named after its function, as on AWS. */
export type Principal = { user: string } | { role: string; session: string };

export interface Caller {
  accessKeyId: string;
  arn: string;
  /** The user's or the session's name. */
  name: string;
  role?: string;
}

const SESSION_TOKEN_BYTES = 800;

/** A key names its holder and its secret derives from the sandbox's, so there is no list of keys to keep. */
export function credentialsFor(secret: string, principal: Principal): Credentials {
  const accessKeyId = 'user' in principal ? `user~${principal.user}` : `role~${principal.role}~${principal.session}`;
  const secretAccessKey = secretKeyOf(secret, accessKeyId);
  if ('user' in principal) return { accessKeyId, secretAccessKey };
  // As long as a real token and with its alphabet, because presigned URLs must fit the documents' patterns.
  const token = createHash('shake256', { outputLength: SESSION_TOKEN_BYTES }).update(secretAccessKey);
  return { accessKeyId, secretAccessKey, sessionToken: token.digest('base64') };
}

export function secretKeyOf(secret: string, accessKeyId: string): string {
  return createHmac('sha256', secret).update(accessKeyId).digest('base64url');
}

export function callerOf(accessKeyId: string): Caller {
  const [, name = '', session] = accessKeyId.split('~');
  if (session === undefined) return { accessKeyId, name, arn: `arn:aws:iam::${ACCOUNT}:user/${name}` };
  return { accessKeyId, name: session, role: name, arn: `arn:aws:sts::${ACCOUNT}:assumed-role/${name}/${session}` };
}
