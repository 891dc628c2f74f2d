import { writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import { quote } from 'shlex';
import { packagePath } from '../../shared/package-path.ts';
import type { Machine, Workspace } from '../hosts/machine.ts';
import type { Settings } from '../hosts/protocol.ts';
import { SYSTEM_PATH } from '../hosts/tools.ts';
import { ReplicaLog } from './log.ts';
import { type Endpoints, listPrograms, type Program, type Service } from './service.ts';

/**
 * Restarts the program 1 s after it exits, and first kills the rest of its process group, so that no orphaned worker
 * keeps the port. Standard error carries "start" and "exit CODE". The output goes through a pipe that any user may
 * open, because servers open /dev/stdout by name and that fails on the supervisor's socket. The program is not a
 * background job, since the shell would make it ignore SIGINT.
 */
const KEEP_RUNNING = `exec 3>&2 2>/dev/null
{
  chmod 666 /proc/self/fd/1
  exec 4>&1
  while :; do
    echo start >&3
    group=$(setsid /bin/sh -c 'echo $$; exec /bin/sh "$0" </dev/null >&4 2>&4 3>&- 4>&-' "$1")
    code=$?
    kill -s KILL -- "-$group"
    echo "squall: the command exited with code $code"
    echo "exit $code" >&3
    sleep 1
  done
} | cat`;

export interface ProgramState {
  program: Program;
  /** The `performance.now()` at which it last started. Undefined while it waits for its restart. */
  startedAtMs?: number;
  exitCount: number;
  exitCode?: number;
}

export interface ReplicaOptions {
  settings: Settings;
  service: Service;
  endpoints: Endpoints;
  address: string;
  machine: Machine;
}

/** One copy of a service and its sidecars, on one machine. */
export class Replica {
  readonly service: Service;
  readonly address: string;
  readonly machine: Machine;
  /** From 1. */
  readonly number: number;
  readonly log: ReplicaLog;
  readonly states: ProgramState[];
  readonly #options: ReplicaOptions;

  constructor(options: ReplicaOptions) {
    const { settings, service, endpoints, address, machine } = options;
    this.#options = options;
    this.service = service;
    this.address = address;
    this.machine = machine;
    this.number = 1 + (endpoints[service.name]?.replicas.findIndex((replica) => replica.address === address) ?? 0);
    this.log = new ReplicaLog(settings.dir, service.name, this.number);
    this.states = listPrograms(service).map((program) => ({
      program: { ...program, port: endpoints[program.name]?.port },
      exitCount: 0,
    }));
  }

  /** The addresses at which the supervisor may find its listener. */
  get listenerAddresses(): string[] {
    const ownsNetwork = this.#options.settings.isolation === 'namespaces';
    return ownsNetwork || this.service.relocatable ? [this.address] : [this.address, '127.0.0.1'];
  }

  /** To be called after each boot. */
  start(): void {
    const { outside, inside } = this.machine.programs;
    const install = (name: string, script: string): string => {
      writeFileSync(join(outside, 'bin', name), `${script}\n`);
      return join(inside, 'bin', name);
    };
    const keepRunning = install('keep-running', KEEP_RUNNING);
    for (const [index, state] of this.states.entries()) {
      // Files with neutral names, so that a fault that selects the service's command line matches no wrapper.
      const commandPath = install(`${index}.command`, state.program.command);
      const launcherPath = install(`${index}.launch`, this.#formatLauncher(state.program, commandPath));
      const child = this.machine.spawn('service', ['/bin/sh', keepRunning, launcherPath]);
      child.stdout.on('data', (chunk) => this.log.write(chunk));
      createInterface({ input: child.stderr }).on('line', (line) => this.#recordEvent(state, line));
    }
  }

  #recordEvent(state: ProgramState, line: string): void {
    const [, exitCode] = /^exit (\d+)$/.exec(line) ?? [];
    if (line === 'start') state.startedAtMs = performance.now();
    else if (exitCode === undefined) this.log.write(Buffer.from(`${line}\n`));
    else Object.assign(state, { startedAtMs: undefined, exitCount: state.exitCount + 1, exitCode: Number(exitCode) });
  }

  #formatLauncher({ port }: Program, commandPath: string): string {
    const { settings, service, endpoints, machine } = this.#options;
    const { directory, home, switchUser } = machine.workspace as Workspace;
    const env = {
      PATH: [settings.serviceSet.searchPath, dirname(process.execPath), SYSTEM_PATH].filter(Boolean).join(':'),
      HOME: home,
      ...(settings.isolation === 'namespaces' && { USER: service.user?.name ?? 'root' }),
      LANG: 'C.UTF-8',
      // Python buffers a pipe, and the log would stay empty.
      PYTHONUNBUFFERED: '1',
      ...(port && { PORT: String(port) }),
      SQUALL_ADDRESS: this.address,
      SQUALL_ENDPOINTS: JSON.stringify(endpoints),
      SQUALL_ISOLATION: settings.isolation,
      SQUALL_NODE: process.execPath,
      SQUALL_PACKAGE: packagePath(),
      ...(service.managed && { SQUALL_SANDBOX: settings.dir }),
      ...service.env,
    };
    return [
      `cd ${quote(directory)} || exit`,
      // Resolved before the service's own PATH applies.
      switchUser.length > 0 ? `set -- "$(command -v ${switchUser[0]})" ${switchUser.slice(1).join(' ')}` : '',
      ...Object.entries(env).map(([name, value]) => `export ${name}=${quote(value)}`),
      `exec "$@" /bin/sh ${quote(commandPath)}`,
    ].join('\n');
  }
}
