import { existsSync, lstatSync, mkdirSync, readlinkSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { readOrder } from '../role-order.ts';
import agent from './java/compiled.json' with { type: 'json' };
import type { AttachOrder } from './session.ts';

const WAKE_LIMIT_MS = 10_000;

/** Every character is escaped, so no value can end its line or start another. */
function properties(settings: AttachOrder['settings']): string {
  const escaped = (value: string): string =>
    value.replace(/[\s\S]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
  return Object.entries(settings)
    .flatMap(([key, value]) => (value === undefined ? [] : `${key}=${escaped(String(value))}\n`))
    .join('');
}

/** The JVM keeps a jar on its class path until it exits, so it outlasts the fault and is shared by later ones. */
function placeJar(uid: number): string {
  const folder = `.squall-jvm-${uid}`;
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const facts = lstatSync(folder);
  if (!facts.isDirectory() || facts.uid !== uid || facts.mode & 0o077) {
    throw new Error(`/tmp/${folder} is not a private folder of the JVM's user. Remove it`);
  }
  const jar = `${folder}/${agent.version}.jar`;
  if (!existsSync(jar)) {
    writeFileSync(`${jar}.${process.pid}`, Buffer.from(agent.jar, 'base64'));
    renameSync(`${jar}.${process.pid}`, jar);
  }
  return `/tmp/${jar}`;
}

/** HotSpot opens its attach socket when it gets SIGQUIT and finds a file that asks for it. */
async function wake({ pid, innerPid, uid }: AttachOrder): Promise<string> {
  const socket = `.java_pid${innerPid}`;
  const request = `.attach_pid${innerPid}`;
  if (!existsSync(socket)) {
    writeFileSync(request, '');
    process.kill(pid, 'SIGQUIT');
    const limit = performance.now() + WAKE_LIMIT_MS;
    while (!existsSync(socket) && performance.now() < limit) await sleep(5);
    rmSync(request, { force: true });
  }
  if (!existsSync(socket)) {
    throw new Error(`it did not open /tmp/${socket}. Attaching is disabled, or that file was deleted`);
  }
  if (lstatSync(socket).uid !== uid) throw new Error(`/tmp/${socket} belongs to another user`);
  return socket;
}

async function load(order: AttachOrder): Promise<void> {
  const { pid, uid, gid, tmp, folder, settings } = order;
  if (lstatSync(tmp).isSymbolicLink() && readlinkSync(`/proc/${pid}/ns/mnt`) !== readlinkSync('/proc/self/ns/mnt')) {
    throw new Error('its /tmp is a link, which could lead out of its mount namespace');
  }
  // Nothing in there is trusted, so root goes no further.
  process.chdir(tmp);
  if (process.getuid?.() !== uid || process.getgid?.() !== gid) {
    process.setgroups?.([]);
    process.setgid?.(gid);
    process.setuid?.(uid);
  }
  const jar = placeJar(uid);
  mkdirSync(folder, { mode: 0o700 });
  writeFileSync(`${folder}/flag`, properties(settings));
  const socket = connect(await wake(order));
  socket.write(['1', 'load', 'instrument', 'false', `${jar}=/tmp/${folder}`, ''].join('\0'));
  const reply = (await text(socket)).trim();
  if (!/^0\s+(return code: )?0$/.test(reply)) throw new Error(`it answered "${reply.replace(/\s+/g, ' ')}"`);
}

/** The agent's role `jvm-attach`. It speaks HotSpot's attach protocol itself, so the host needs no JDK. */
export async function attach(): Promise<void> {
  await load(await readOrder<AttachOrder>()).catch((error: Error) => console.log(`failed: ${error.message}`));
}
