import { mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Service } from '../services/service.ts';
import { createCopiedWorkspace } from '../services/workspace.ts';
import { hostsFolder } from './call.ts';
import type { Unit } from './cgroups.ts';
import { type Child, installPrograms, type Machine, spawnGroup, type Workspace } from './machine.ts';
import { KILL_SCOPE, killScope, SCOPE_VARIABLE } from './process-scope.ts';
import type { Settings } from './protocol.ts';
import { seedRuntime } from './seed-runtime.ts';
import { SYSTEM_PATH } from './tools.ts';

/** With no pid namespace to do it, this shell kills the sandbox's processes when the supervisor's pipe closes. */
export function startJanitor(token: string): void {
  spawnGroup(['sh', '-c', `read -r _; ${KILL_SCOPE}`, 'janitor', token], { PATH: SYSTEM_PATH });
}

/** A host that is only a folder and the processes that carry its scope. */
export class ProcessMachine implements Machine {
  readonly stateDir: string;
  readonly programs: Machine['programs'];
  readonly workspace?: Workspace;
  readonly restoreRuntime?: () => void;
  readonly #runDir: string;
  readonly #scope: string;
  readonly #env: Record<string, string>;
  #onDown = (): void => {};

  constructor(settings: Settings, id: string, service?: Service) {
    const folder = hostsFolder(settings.dir, id);
    this.stateDir = join(folder, 'state');
    this.programs = { outside: folder, inside: folder };
    this.#runDir = join(folder, 'run');
    this.#scope = `${settings.token}-${id}`;
    this.#env = {
      PATH: SYSTEM_PATH,
      TMPDIR: join(folder, 'tmp'),
      SQUALL_HOME: this.stateDir,
      SQUALL_RUN: this.#runDir,
      [SCOPE_VARIABLE]: this.#scope,
    };
    installPrograms(folder);
    mkdirSync(join(folder, 'tmp'));
    if (service) this.workspace = createCopiedWorkspace(settings, folder);
    if (settings.seedRuntime === false) return;
    seedRuntime(this.stateDir);
    this.restoreRuntime = () => seedRuntime(this.stateDir);
  }

  async boot(onDown: () => void): Promise<void> {
    this.#onDown = onDown;
    rmSync(this.#runDir, { recursive: true, force: true });
    this.spawn('init', ['/bin/sh', join(this.programs.inside, 'bin/amazon-ssm-agent')]);
  }

  async halt(): Promise<void> {
    await killScope(this.#scope);
    this.#onDown();
  }

  async setLink(up: boolean): Promise<void> {
    if (!up) throw new Error('A process-tree host has no network of its own to cut off.');
  }

  spawn(_unit: Unit, argv: string[], env: Record<string, string> = {}): Child {
    return spawnGroup(['sh', '-c', 'exec "$@"', 'sh', ...argv], { ...this.#env, ...env });
  }
}
