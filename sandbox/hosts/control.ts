import { once } from 'node:events';
import { createServer, type Socket } from 'node:net';
import { createInterface } from 'node:readline';
import { CONTROL_SOCKET, hostsFolder } from './call.ts';
import { closed, killGroup, releaseOutput } from './machine.ts';
import type { ExecRequest, HostsStatus, Reply, Request } from './protocol.ts';
import { RunCommand } from './run-command.ts';
import type { SandboxHost } from './sandbox-host.ts';
import { shortSocketPath } from './socket-path.ts';

export interface Supervised {
  hosts: SandboxHost[];
  status: HostsStatus;
  forward(port: number): Promise<void>;
}

const send = (socket: Socket, reply: Reply): boolean => socket.write(`${JSON.stringify(reply)}\n`);

async function exec(host: SandboxHost, { argv, env, input }: ExecRequest, socket: Socket): Promise<number> {
  if (host.state !== 'running') throw new Error(`Host ${host.identity.id} is ${host.state}.`);
  if (argv.length === 0) throw new Error('Name a program to run.');
  const child = host.machine.spawn('exec', argv, env);
  child.stdin.end(input);
  for (const stream of ['stdout', 'stderr'] as const) {
    child[stream].on('data', (chunk: Buffer) => {
      if (!send(socket, { progress: { stream, data: chunk.toString('base64') } })) child[stream].pause();
    });
    socket.on('drain', () => child[stream].resume());
  }
  const abandon = (): void => killGroup(child);
  socket.once('close', abandon);
  child.once('exit', () => {
    socket.off('close', abandon);
    // What is left in the pipes is little, so a slow reader no longer holds it back.
    for (const output of [child.stdout, child.stderr]) output.on('data', () => output.resume()).resume();
    releaseOutput(child);
  });
  return closed(child);
}

/** Answers the client's calls, on a socket that only the sandbox's owner can reach. */
export async function serveControl(dir: string, { hosts, status, forward }: Supervised): Promise<void> {
  const byId = new Map(hosts.map((host) => [host.identity.id, { host, commands: new RunCommand(host) }]));

  async function handle(request: Request, socket: Socket): Promise<unknown> {
    if (request.call === 'forward') return forward(request.port);
    if (!('hostId' in request)) return request.call === 'list' ? hosts.map((host) => host.describe()) : status;
    const found = byId.get(request.hostId);
    if (!found) throw new Error(`The sandbox has no host "${request.hostId}". "squall sandbox status" lists them.`);
    const { host, commands } = found;
    switch (request.call) {
      case 'exec':
        return exec(host, request, socket);
      case 'command': {
        // A full or read-only disk is for the command to report.
        await Promise.try(() => host.machine.restoreRuntime?.()).catch(() => {});
        const { started, outcome } = commands.run(request.commandId, request.steps);
        void started.then(() => socket.writable && send(socket, { progress: { started: true } }));
        return outcome;
      }
      case 'cancel':
        return commands.cancel(request.commandId);
      case 'act':
        await host.act(request.action);
        return host.describe();
      case 'tag':
        for (const [key, value] of Object.entries(request.tags)) {
          if (value === null) delete host.identity.tags[key];
          else host.identity.tags[key] = value;
        }
        return host.describe();
    }
  }

  const server = createServer((socket) => {
    // A caller may die at any time.
    socket.on('error', () => {});
    const lines = createInterface({ input: socket }).on('error', () => {});
    lines.once('line', async (line) => {
      try {
        send(socket, { result: (await handle(JSON.parse(line), socket)) ?? null });
      } catch (error) {
        send(socket, { error: (error as Error).message });
      }
      socket.end();
    });
  });
  const { path } = shortSocketPath(hostsFolder(dir), CONTROL_SOCKET);
  await once(server.listen({ path, backlog: 4096 }), 'listening');
}
