import { type ChildProcess, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, readlinkSync, statSync } from 'node:fs';
import { connect } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { endpointOf } from '../../shared/proxy/endpoint.ts';
import { CliError, EXIT, messageOf } from '../errors.ts';

const OUTSIDE = 'SQUALL_OUTSIDE_ISOLATION';
const START_LIMIT_MS = 120_000;
const NAMESPACES = ['--user', '--map-root-user', '--net', '--mount', '--pid', '--mount-proc', '--fork', '--kill-child'];

interface Outside {
  network: string;
  sockets: string[];
}

const ownNetwork = (): string => readlinkSync('/proc/self/ns/net');

function cannotIsolate(why: string): CliError {
  const remedy = '--isolate needs Linux with user namespaces, and the programs unshare, mount and ip.';
  return new CliError('cannot-isolate', `Cannot cut the service off, so nothing was sent: ${why}`, { remedy });
}

/** Set in the copy of this command that `runIsolated` starts, and only when that really has a network of its own. */
export function outsideOfIsolation(): Outside | undefined {
  const outside: Outside | undefined = process.env[OUTSIDE] && JSON.parse(process.env[OUTSIDE]);
  return outside && process.pid === 1 && outside.network !== ownNetwork() ? outside : undefined;
}

/** Runs this command again, in namespaces whose only network is their own loopback. Gives its exit code. */
export async function runIsolated(): Promise<number> {
  try {
    execFileSync('unshare', [...NAMESPACES, 'ip', 'link', 'set', 'lo', 'up'], { stdio: 'pipe' });
  } catch (error) {
    throw cannotIsolate(messageOf(error));
  }
  const paths = readFileSync('/proc/net/unix', 'utf8').matchAll(/^\S+ +(?:\S+ +){6}(\/.*)$/gm);
  const outside: Outside = { network: ownNetwork(), sockets: [...new Set([...paths].map(([, path = '']) => path))] };
  const child = spawn('unshare', [...NAMESPACES, process.execPath, ...process.execArgv, ...process.argv.slice(1)], {
    stdio: 'inherit',
    env: { ...process.env, [OUTSIDE]: JSON.stringify(outside) },
  });
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => child.kill('SIGKILL'));
  const [code] = await once(child, 'exit');
  return code ?? EXIT.noResult;
}

function isSocket(path: string): boolean {
  try {
    return statSync(path).isSocket();
  } catch {
    return false;
  }
}

/** Socket files reach across network namespaces, and a local database usually has one. */
export function sealIsolation({ sockets }: Outside): void {
  try {
    execFileSync('ip', ['link', 'set', 'lo', 'up']);
    for (const path of sockets.filter(isSocket)) execFileSync('mount', ['--bind', '/dev/null', path]);
  } catch (error) {
    throw cannotIsolate(messageOf(error));
  }
}

/** Resolves once the service listens. Its output goes to standard error, and it ends with the namespaces. */
export async function startService([program = '', ...args]: string[], to: string): Promise<ChildProcess> {
  const service = spawn(program, args, { stdio: ['ignore', 2, 2] });
  let failure: string | undefined;
  service.on('error', (error) => {
    failure = error.message;
  });
  service.on('exit', (code, signal) => {
    if (code !== 0) failure = `it ended with ${code ?? signal}`;
  });
  service.unref();
  for (const deadline = Date.now() + START_LIMIT_MS; !failure && Date.now() < deadline; await sleep(50)) {
    const socket = connect(endpointOf(new URL(to)));
    const listening = await once(socket, 'connect').then(Boolean, () => false);
    socket.destroy();
    if (listening) return service;
  }
  throw new CliError('no-service', `The service did not start: ${failure ?? `nothing listens at ${to}`}.`);
}
