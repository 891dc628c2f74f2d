import { expect } from 'vitest';
import { RUNTIME } from '../../../shared/documents/runtime.ts';
import type { TestHost } from '../../support/hosts.ts';
import { eventually } from './rig.ts';

export const nodeOn = (host: TestHost) => `${host.stateDir}/runtime/${RUNTIME.sha256[process.arch]}/node`;

export async function processesOn(host: TestHost) {
  const lines = (await host.sh('exec ps -eww -o pid=,state=,args=')).split('\n');
  return lines
    .map((line) => /^\s*(\d+) (\S) (.*)$/.exec(line) ?? [])
    .map(([, pid, state, command]) => ({ pid: Number(pid), state, command }))
    .filter(({ state, command }) => command && state !== 'Z' && !command.startsWith('ps -eww'));
}

/** `T` when stopped, and undefined when gone. */
export async function stateOf(host: TestHost, pid: number) {
  return (await processesOn(host)).find((one) => one.pid === pid)?.state;
}

export function pidOf(host: TestHost, who: 'agent' | 'watchdog') {
  const pattern = who === 'agent' ? /\.cjs (inject|observe)$/ : /^sh \S+watchdog\.sh/;
  return eventually(async () => {
    const found = (await processesOn(host)).find(({ command }) => pattern.test(command));
    if (!found) throw new Error(`No ${who} runs.`);
    return found.pid;
  });
}

export async function killBoth(host: TestHost) {
  const pids = `${await pidOf(host, 'watchdog')} ${await pidOf(host, 'agent')}`;
  await host.sh(`kill -STOP ${pids}; kill -KILL ${pids}`);
}

/** Makes the steps of `runId` appear to have been injected in an earlier boot, whose /run is gone. */
export function simulateReboot(host: TestHost, runId: string) {
  return host.sh(`set -e; rm -r /run/squall/runs/${runId}.*
    for directory in ${host.stateDir}/runs/${runId}.*; do
      sed -i 's/^injected_in=/&earlier/' $directory/undo.sh
      sha256sum <$directory/undo.sh | cut -c -64 >$directory/undo.sha256
    done`);
}

/** Read with the host's own tools, not through the agent. */
export async function hostState(host: TestHost) {
  const settings = await host.sh(`
    if command -v nft >/dev/null; then nft -s list ruleset; fi
    tc qdisc show; ip route; ip rule
    grep -r . /proc/sys/net/ipv4/ip_forward /proc/sys/net/ipv4/conf/all /proc/1/limits /etc/hosts /etc/resolv.conf
    cat /proc/mounts`);
  const processes = (await processesOn(host)).map(
    ({ state, command }) => `${state === 'T' ? 'stopped ' : ''}${command}`,
  );
  return { settings, processes: processes.sort() };
}

/** Also proves that the agent and the watchdog have exited. */
export function backTo(host: TestHost, before: Awaited<ReturnType<typeof hostState>>) {
  return eventually(async () => expect(await hostState(host)).toEqual(before));
}

/** Starts a program that does nothing, with this command line. */
export async function idler(host: TestHost, name: string) {
  const pid = await host.background(['bash', '-c', 'exec -a "$0" sleep 1000', name]);
  await eventually(async () => expect(await host.sh(`cat /proc/${pid}/comm`)).toBe('sleep'));
  return pid;
}

/** Serves "ok" on every path; `/status/N` answers with that status and `/slow` takes half a second. */
export async function webServer(host: TestHost, port = 8080) {
  const code = `process.title = 'web-${port}';
    require('http').createServer(({ url }, reply) => {
      reply.statusCode = Number(url.split('/status/')[1] ?? 200);
      setTimeout(() => reply.end('ok'), url === '/slow' ? 500 : 0);
    }).listen(${port})`;
  const pid = await host.background([nodeOn(host), '-e', code]);
  await eventually(async () => expect(await reaches(host, host, port)).toBe(true));
  return pid;
}

export async function reaches(from: TestHost, to: TestHost, port = 8080) {
  return (await from.exec(['curl', '-sf', '-m', '1', `http://${to.address}:${port}/`])).code === 0;
}

/** Puts a script in front of one of the host's tools until it reboots. `$real` is the tool itself. */
export async function wrapTool(host: TestHost, tool: string, script: string) {
  const real = await host.sh(`command -v ${tool}`);
  const path = `/usr/local/sbin/${tool}`;
  const install = `mount -t tmpfs wrappers /usr/local/sbin && cat >${path} && chmod +x ${path}`;
  const { code } = await host.exec(['sh', '-c', install], { input: `#!/bin/sh\nreal=${real}\n${script}\n` });
  expect(code).toBe(0);
}
