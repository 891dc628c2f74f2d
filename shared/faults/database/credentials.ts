import * as z from 'zod';
import { Refusal } from '../fault.ts';
import type { Host } from '../host.ts';
import type { Credentials } from './holder-protocol.ts';

/** Reads a Parameter Store entry with the host's own role. No error holds any of its value. */
export async function readParameter(host: Pick<Host, 'run'>, parameter: string): Promise<string> {
  const { code, stdout, stderr } = await host.run(
    [
      'aws',
      'ssm',
      'get-parameter',
      `--name=${parameter}`,
      '--with-decryption',
      '--query=Parameter.Value',
      '--output=text',
    ],
    { mayFail: true, env: { AWS_PAGER: '', AWS_SHARED_CREDENTIALS_FILE: '/dev/null' } },
  );
  if (code !== 0) {
    throw new Refusal(
      'no-credentials',
      `The host cannot read the parameter ${parameter}. Its instance role needs ssm:GetParameter on it, ` +
        `and kms:Decrypt on a customer key. The AWS CLI said: ${stderr.trim().slice(0, 300)}`,
    );
  }
  return stdout.trim();
}

export async function readCredentials(host: Host, parameter: string): Promise<Credentials> {
  const text = await readParameter(host, parameter);
  try {
    const secret = z.object({ username: z.string().min(1), password: z.string(), ca: z.string().optional() });
    const { username, password, ca } = secret.parse(JSON.parse(text));
    return { user: username, password, ca };
  } catch {
    throw new Refusal(
      'no-credentials',
      `The parameter ${parameter} must hold JSON such as {"username": "squall", "password": "..."}.`,
    );
  }
}
