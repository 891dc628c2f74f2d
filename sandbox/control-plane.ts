import { spawn } from 'node:child_process';
import { closeSync, mkdirSync, openSync, readFileSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import type { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { packagePath } from '../shared/package-path.ts';
import { readSettings, type Settings, writeSettings } from './folder.ts';
import { retry } from './hosts/retry.ts';
import { LOADER_ENV } from './node-libraries.ts';

/** The control plane's pid, if it lives. A pid can be reused, so its command line must name this folder. */
export function controlPlanePid(dir: string): number | undefined {
  const pid = readSettings(dir)?.controlPlanePid;
  try {
    const [, program, folder] = readFileSync(`/proc/${pid}/cmdline`, 'utf8').split('\0');
    return program?.endsWith('control-plane.js') && folder === realpathSync(dir) ? pid : undefined;
  } catch {
    return undefined;
  }
}

/** Resolves once the endpoint answers. The process outlives the caller. */
export async function startControlPlane(dir: string, settings: Settings): Promise<void> {
  mkdirSync(join(dir, 'logs'), { recursive: true });
  const logFile = join(dir, 'logs', 'control-plane.log');
  const log = openSync(logFile, 'a');
  writeSettings(dir, settings);
  const child = spawn(process.execPath, [packagePath('dist/sandbox/control-plane.js'), realpathSync(dir)], {
    cwd: dir,
    detached: true,
    env: { ...LOADER_ENV, AWS_EC2_METADATA_DISABLED: 'true', AWS_ENDPOINT_URL: `http://127.0.0.1:${settings.port}` },
    stdio: ['ignore', log, log, 'pipe'],
  });
  closeSync(log);
  child.unref();
  writeSettings(dir, { ...settings, controlPlanePid: child.pid });
  const answer = await text(child.stdio[3] as Readable);
  if (answer !== 'ready') throw new Error(`The sandbox's control plane did not start. ${answer || `See ${logFile}`}`);
}

/** It keeps nothing in memory that it must save, so it is simply killed. */
export async function stopControlPlane(dir: string): Promise<void> {
  const pid = controlPlanePid(dir);
  if (!pid) return;
  process.kill(pid, 'SIGKILL');
  await retry(() => {
    if (isRunning(pid)) throw new Error(`The sandbox's control plane, process ${pid}, does not end.`);
  });
}

/** A dying process loses its command line before its last thread lets go of the port and the database. */
function isRunning(pid: number): boolean {
  try {
    return !/^State:\s+Z.*^Threads:\s+1$/ms.test(readFileSync(`/proc/${pid}/status`, 'utf8'));
  } catch {
    return false;
  }
}
