import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';

const MS_A_TICK = 10;

/** Of the children that have ended, and of theirs. */
function childrenCpuMs(): number {
  const [user, system] = readFileSync('/proc/self/stat', 'utf8').split(') ')[1]?.split(' ').slice(13) ?? [];
  return (Number(user) + Number(system)) * MS_A_TICK;
}

/** Runs Node to its end, and gives its CPU time. Throws when its exit code is not among `accepted`. */
export function nodeCpuMs(
  args: string[],
  { cwd, env, accepted = [0] }: { cwd: string; env: NodeJS.ProcessEnv; accepted?: number[] },
): Promise<number> {
  // With extra certificates named, Node parses them all before it runs any program.
  const options = {
    cwd,
    env: { ...process.env, NODE_EXTRA_CA_CERTS: undefined, ...env },
    timeout: 300_000,
    maxBuffer: 2 ** 30,
  };
  const before = childrenCpuMs();
  return new Promise((resolve, reject) => {
    execFile(process.execPath, args, options, (error) => {
      if (error && !accepted.includes(error.code as number)) reject(error);
      else resolve(childrenCpuMs() - before);
    });
  });
}
