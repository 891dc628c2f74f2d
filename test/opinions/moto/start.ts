import { fork, spawn } from 'node:child_process';
import { once } from 'node:events';
import { openSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { ACCOUNT } from '../../../sandbox/aws/account.ts';
import { startSandbox, type TestSandbox } from '../../support/sandbox.ts';
import { tools } from '../tools.ts';

export interface MotoSandbox extends Omit<TestSandbox, 'control'> {
  /** What moto and the glue have logged. */
  log(): string;
}

const CONFIG = { stepfunctions: { execute_state_machine: true }, lambda: { use_docker: false } };

/** A sandbox's hosts and shop, with moto as their AWS. */
export async function startOnMoto(): Promise<MotoSandbox> {
  const sandbox = await startSandbox({ recordCalls: false });
  await sandbox.killControlPlane();
  const logFile = join(sandbox.dir, 'logs', 'moto.log');
  const output = openSync(logFile, 'a');
  const log = () => readFileSync(logFile, 'utf8');
  const children = [];

  async function stop() {
    for (const child of children.reverse()) if (child.kill('SIGKILL')) await once(child, 'exit');
    await sandbox.stop();
  }

  async function startMoto() {
    const env = {
      AWS_EC2_METADATA_DISABLED: 'true',
      AWS_ENDPOINT_URL: sandbox.aws().endpoint,
      MOTO_ACCOUNT_ID: ACCOUNT,
      MOTO_EC2_LOAD_DEFAULT_AMIS: 'false',
      // Where its state machines look for Lambda.
      MOTO_PORT: new URL(sandbox.aws().endpoint).port,
    };
    const moto = spawn(tools.program('moto_server'), ['-H', '127.0.0.1', '-p', '0'], {
      env,
      stdio: ['ignore', output, output],
    });
    children.push(moto);
    for (; moto.exitCode === null; await sleep(100)) {
      const url = /Running on (http:\/\/127\.0\.0\.1:\d+)/.exec(log())?.[1];
      if (url) return url;
    }
    throw new Error(`moto did not start:\n${log()}`);
  }

  try {
    const url = await startMoto();
    const headers = { 'content-type': 'application/json' };
    await fetch(`${url}/moto-api/config`, { method: 'POST', headers, body: JSON.stringify(CONFIG) });
    const glue = fork(join(import.meta.dirname, 'control-plane.ts'), [sandbox.dir, url], {
      execArgv: [],
      stdio: ['ignore', output, output, 'ipc'],
    });
    children.push(glue);
    const [answer] = await Promise.race([once(glue, 'message'), once(glue, 'exit')]);
    if (answer !== 'ready') throw new Error(`The stack did not load into moto:\n${log()}`);
  } catch (error) {
    await stop();
    throw error;
  }
  return { ...sandbox, log, stop };
}
