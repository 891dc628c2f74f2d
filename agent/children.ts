import { spawn } from 'node:child_process';
import type { Child, ChildSpec, Undo } from '../shared/faults/host.ts';
import { sh } from '../shared/faults/shell.ts';
import { NODE_LOADER_ENV } from './loader-env.ts';
import { exposeChild } from './placement.ts';
import { BUNDLE } from './places.ts';
import { allStatuses, identify } from './processes.ts';
import type { ContainerScope } from './scope/container-scope.ts';

const OUTPUT_KEPT = 16_384;
// The child waits at this gate until its undo is on disk. If the agent dies first, it reads nothing and exits.
const GATE = 'read -r _ && exec "$@"';

export function startChild(
  spec: ChildSpec,
  journal: (undo: Undo) => void,
  onExit: () => void,
  scope?: ContainerScope,
): Child {
  const argv = 'argv' in spec ? spec.argv : [process.execPath, BUNDLE, spec.role, ...(spec.args ?? [])];
  const child = spawn('sh', ['-c', GATE, 'squall', ...(scope?.enter ?? []), ...argv], {
    detached: true,
    env: { ...process.env, ...('argv' in spec ? {} : NODE_LOADER_ENV), ...spec.env },
  });
  let output = '';
  let exit: string | undefined;
  child.on('error', () => {});
  const { pid, startTime } = identify(child.pid);
  child.stdin.on('error', () => {});
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding('utf8').on('data', (text: string) => {
      output = (output + text).slice(-OUTPUT_KEPT);
    });
  }
  child.on('exit', (code, signal) => {
    exit = signal ? `was killed by ${signal}` : `exited with code ${code}`;
    onExit();
  });
  try {
    exposeChild(pid, spec.spared ?? false);
    if (!spec.spared) scope?.admit(pid);
    journal({
      what: `${'argv' in spec ? argv[0] : spec.role} (session ${pid})`,
      undo: sh`end_session ${pid} ${startTime}`,
      gone: sh`session_ended ${pid} ${startTime}`,
      signalFirst: spec.stressor ? { signal: 'SIGKILL', to: [{ pid, startTime }], wholeGroup: true } : undefined,
    });
  } catch (error) {
    child.stdin.end();
    throw error;
  }
  child.stdin.write(`\n${spec.input ?? ''}`);
  return {
    pid,
    startTime,
    members: () => allStatuses().filter(({ session }) => session === pid),
    output: () => output,
    tell: (line) => void child.stdin.write(`${line}\n`),
    exit: () => exit,
  };
}
