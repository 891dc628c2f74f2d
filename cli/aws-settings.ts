import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { AwsSettings } from '../shared/aws/api-client.ts';
import { CliError } from './errors.ts';
import { readText } from './files.ts';

export function stackName(): string {
  return process.env.SQUALL_STACK || 'Squall';
}

export function sandboxDown(folder: string): CliError {
  const otherwise = process.env.SQUALL_SANDBOX
    ? 'unset SQUALL_SANDBOX to use your AWS profile'
    : "set SQUALL_SANDBOX to a running one's folder";
  return new CliError('no-sandbox', `No sandbox is running in ${folder}.`, {
    remedy: `Start it with \`squall sandbox up\`, or ${otherwise}.`,
  });
}

/** What to give an SDK client: the sandbox's endpoint and keys, or nothing, so that the ordinary AWS profile applies. */
export function awsSettings(sandbox = process.env.SQUALL_SANDBOX): AwsSettings {
  if (!sandbox) return {};
  const file = join(sandbox, 'connection.json');
  if (!existsSync(file)) throw sandboxDown(sandbox);
  const { endpoint, region, accessKeyId, secretAccessKey, sessionToken } = JSON.parse(readText(file));
  // With any of these missing, the SDK would fall back to the user's real account.
  if (!endpoint || !region || !accessKeyId || !secretAccessKey) throw sandboxDown(sandbox);
  return { endpoint, region, credentials: { accessKeyId, secretAccessKey, sessionToken } };
}
