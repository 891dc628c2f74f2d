import { execFile } from 'node:child_process';
import { promisify } from 'node:util';

export const SYSTEM_PATH = '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin';

/** Runs one of the machine's programs. A failure carries its standard error. */
export async function tool(program: string, ...args: string[]): Promise<void> {
  await promisify(execFile)(program, args, { env: { PATH: SYSTEM_PATH } });
}

/** Runs shell text that stops at its first failure. */
export function shell(script: string, ...args: string[]): Promise<void> {
  return tool('sh', '-ec', script, 'sh', ...args);
}
