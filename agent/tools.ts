import { execFileSync, type SpawnOptions, type StdioOptions, spawn } from 'node:child_process';
import { accessSync, constants } from 'node:fs';
import { machine } from 'node:os';
import type { HostFault } from '../shared/faults/fault.ts';
import type { ToolOptions, ToolResult } from '../shared/faults/host.ts';
import { tryTo } from './files.ts';
import { PROCESS_SCOPE } from './places.ts';

interface RunOptions extends ToolOptions, Pick<SpawnOptions, 'detached' | 'signal'> {
  /** Becomes the tool's descriptor 3. */
  descriptor?: number;
  /** A command that runs the tool, such as nsenter. */
  through?: string[];
}

export function hasTool(tool: string): boolean {
  return (process.env.PATH ?? '')
    .split(':')
    .some((folder) => tryTo(() => accessSync(`${folder}/${tool}`, constants.X_OK)));
}

export function missingTools({ tools }: HostFault): string[] {
  return tools
    .map((tool) => [tool].flat())
    .filter((alternatives) => !alternatives.some(hasTool))
    .map((alternatives) => alternatives.join(' or '));
}

export function fitsProcessor({ processor }: HostFault): boolean {
  return !processor || processor === machine();
}

/** A host that is only a process tree shares everything else with its machine. */
export function isConfinable({ family }: HostFault): boolean {
  return !PROCESS_SCOPE || family === 'none' || family === 'process';
}

export function runTool(argv: string[], options: RunOptions = {}): Promise<ToolResult> {
  const [program] = argv;
  const [command = '', ...args] = [...(options.through ?? []), ...argv];
  const { input, env, timeoutMs = 30_000, mayFail, descriptor = 'ignore', detached, signal } = options;
  return new Promise((resolve, reject) => {
    const tool = spawn(command, args, {
      env: { ...process.env, ...env },
      stdio: [input === undefined ? 'ignore' : 'pipe', 'pipe', 'pipe', descriptor],
      killSignal: 'SIGKILL',
      detached,
      signal,
    });
    const timer = setTimeout(() => {
      tool.kill('SIGKILL');
      reject(new Error(`${program} did not finish within ${timeoutMs / 1000} s`));
    }, timeoutMs);
    const output = { stdout: '', stderr: '' };
    for (const stream of ['stdout', 'stderr'] as const) {
      tool[stream]?.setEncoding('utf8').on('data', (text: string) => {
        output[stream] += text;
      });
    }
    tool.stdin?.on('error', () => {}).end(input);
    tool.on('error', reject).on('close', (code, killedBy) => {
      clearTimeout(timer);
      if (code === 0 || mayFail) resolve({ code: code ?? 128, ...output });
      else reject(new Error(`${program} failed (${killedBy ?? `exit code ${code}`}): ${output.stderr.trim()}`));
    });
  });
}

/** For the few short commands behind the parts of `Host` that do not wait. */
export function runToolNow(
  [program = '', ...args]: string[],
  input?: string | Uint8Array,
  descriptor?: number,
): string {
  const stdio: StdioOptions = ['pipe', 'pipe', 'pipe', descriptor ?? 'ignore'];
  return execFileSync(program, args, { input, stdio, encoding: 'utf8', timeout: 5000, killSignal: 'SIGKILL' });
}

/** The lock belongs to the open file, so it stays with the agent once `flock` has exited, and ends with the agent. */
export async function lockFile(descriptor: number, waitSeconds: number, mode = '--exclusive'): Promise<boolean> {
  return (await runTool(['flock', mode, '-w', String(waitSeconds), '3'], { descriptor, mayFail: true })).code === 0;
}
