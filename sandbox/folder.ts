import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { REGION } from './aws/account.ts';
import { type Credentials, credentialsFor, type Principal } from './aws/identity.ts';

/** What stays the same over restarts of the control plane. Its file also marks the folder as a sandbox's. */
export interface Settings {
  format: 1;
  port: number;
  secret: string;
  recordCalls: boolean;
  kubernetes?: boolean;
  /** The absolute path of the user's services file. Absent for the shop. */
  servicesFile?: string;
  /** The SNS topics that the policy names, which on AWS its owner would have made. */
  topics: string[];
  /** Names the build and the policy that the control plane runs. */
  assemblyKey?: string;
  controlPlanePid?: number;
}

export interface Connection extends Credentials {
  endpoint: string;
  region: string;
}

/** What a sandbox writes in its folder. The user may keep other files beside these. */
export const SANDBOX_FILES =
  /^(assembly|aws\.sock|calls\.jsonl|compile-cache|connection\.json|dynamodb|hosts|logs|sandbox\.json|squall\.yaml|(state|fauxqs)\.db(-wal|-shm)?)$/;

const SETTINGS_FILE = 'sandbox.json';

export function sandboxFolder(): string {
  return resolve(process.env.SQUALL_SANDBOX || '.squall/sandbox');
}

export function readSettings(dir: string): Settings | undefined {
  const file = join(dir, SETTINGS_FILE);
  return existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')) : undefined;
}

export function writeSettings(dir: string, settings: Settings): void {
  writePrivately(join(dir, SETTINGS_FILE), settings);
  writePrivately(join(dir, 'connection.json'), connectionTo(settings));
}

export function connectionTo({ port, secret }: Settings, principal: Principal = { user: 'you' }): Connection {
  return { endpoint: `http://127.0.0.1:${port}`, region: REGION, ...credentialsFor(secret, principal) };
}

function writePrivately(file: string, value: object): void {
  writeFileSync(`${file}.new`, JSON.stringify(value, null, 2), { mode: 0o600 });
  renameSync(`${file}.new`, file);
}
