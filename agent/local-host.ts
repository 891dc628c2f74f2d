import { realpathSync, writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import type { Host, Undo } from '../shared/faults/host.ts';
import { readBytes, writeBytes } from './bytes.ts';
import { startChild } from './children.ts';
import { pause } from './ending.ts';
import { listFolder, readText, unlessAbsent } from './files.ts';
import { Footprint } from './footprint.ts';
import type { Journal } from './journal.ts';
import { ioCgroup, memoryCapacity } from './limits.ts';
import { outsidePods, ownTraffic } from './placement.ts';
import { listeningPorts, statusOf, targetableProcesses } from './processes.ts';
import { withStoppedThread } from './ptrace.ts';
import type { ContainerScope } from './scope/container-scope.ts';
import { STARTED_BY } from './scripts.ts';
import type { Snapshot } from './snapshot.ts';
import { hasTool, runTool } from './tools.ts';
import { fileFacts, volumeOf } from './volumes.ts';

export interface StepContext extends Pick<Host, 'targetId' | 'leaseUrl'> {
  journal: Journal;
  snapshot: Snapshot;
  /** Fires when the step must end. */
  stopped: AbortSignal;
  /** The remote ports of the lease, the SSM Agent and the guards. */
  ownPorts: number[];
  /** Tools and children then run in its network namespace. */
  scope?: ContainerScope;
  sharers?: number;
}

/** The machine that the agent runs on, as one fault of a step sees it. */
export function localHost(step: StepContext, position: number, onChildExit: () => void): Host {
  const { journal, stopped, scope } = step;
  const through = scope?.enter;
  const read = (path: string): string | undefined => (scope ? scope.read(path) : readText(path));
  const footprint = new Footprint(step.snapshot, async (argv) => (await runTool(argv, { through })).stdout, read);
  const marked = (env?: Record<string, string>): Record<string, string> => ({ ...env, [STARTED_BY]: journal.folder });
  const mayChange = (): void => {
    stopped.throwIfAborted();
    journal.requireOpen();
  };
  const append = (undo: Undo): void => {
    mayChange();
    journal.append(position, undo);
  };
  return {
    stepName: journal.name,
    folder: journal.folder,
    targetId: step.targetId,
    leaseUrl: step.leaseUrl,
    cpuCount: availableParallelism(),
    now: () => performance.now(),
    async sleep(ms) {
      const injecting = journal.lock !== undefined;
      await pause(ms, injecting ? stopped : undefined);
      if (injecting) mayChange();
    },
    has: hasTool,
    async run(argv, options) {
      const descriptor = journal.lock;
      if (descriptor !== undefined) {
        await footprint.beforeCommand(argv, options?.input);
        mayChange();
      }
      // After the end, tools still run, to compare snapshots and to watch the recovery.
      const signal = stopped.aborted ? undefined : stopped;
      return runTool(argv, { ...options, env: marked(options?.env), descriptor, signal, through });
    },
    read,
    list: (folder) => listFolder(folder),
    realPath: (path) => unlessAbsent(() => realpathSync(path)),
    targetPath: (path) => path,
    stat: fileFacts,
    readBytes,
    volume: volumeOf,
    memory: () => memoryCapacity(process.pid),
    ioCgroup,
    snapshot: (section) => step.snapshot.take(section),
    ownTraffic: () => ownTraffic(step.ownPorts, step.leaseUrl()),
    processes: () => outsidePods(targetableProcesses()),
    status: statusOf,
    ports: (processes, protocols) => listeningPorts(processes, protocols, '/proc/net'),
    withStoppedThread: (id, callback) => withStoppedThread(id, callback, mayChange),
    journal: append,
    write(path, content, mode) {
      mayChange();
      footprint.beforeWrite(path, content);
      if (scope) scope.write(path, content, mode);
      else writeFileSync(path, content, { mode });
    },
    writeBytes(path, offset, bytes) {
      mayChange();
      writeBytes(path, offset, bytes);
    },
    signal(target, signal) {
      mayChange();
      return Boolean(statusOf(target) && unlessAbsent(() => process.kill(target.pid, signal)));
    },
    async start(child) {
      mayChange();
      return startChild({ ...child, env: marked(child.env) }, append, onChildExit, scope);
    },
  };
}
