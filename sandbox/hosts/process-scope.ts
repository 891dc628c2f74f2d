import { shell } from './tools.ts';

/** Every process of a process-tree host inherits this variable, even one that leaves its session. */
export const SCOPE_VARIABLE = 'SQUALL_PROCESS_SCOPE';

/** Shell text that kills every process whose scope starts with $1, until none is left. */
export const KILL_SCOPE = `
while found=$(grep -lsz "^${SCOPE_VARIABLE}=\${1:?}" /proc/[0-9]*/environ); [ -n "$found" ]; do
  for file in $found; do pid=\${file#/proc/}; kill -KILL "\${pid%/environ}" 2>/dev/null || :; done
done`;

export function killScope(prefix: string): Promise<void> {
  return shell(KILL_SCOPE, prefix);
}
