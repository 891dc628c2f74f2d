import type { Child, Host } from '../host.ts';

const START_MS = 30_000;

/** A role tells its state in lines of JSON. This is the latest. */
export function stateOf<State>(child: Child): State | undefined {
  const line = child
    .output()
    .match(/^\{.*\}$/gm)
    ?.at(-1);
  return line ? JSON.parse(line) : undefined;
}

/** Starts one of the agent's roles, out of reach of network faults, and waits for its first state. */
export async function startRole(host: Host, role: string, given: { args?: string[]; input?: string }): Promise<Child> {
  const child = await host.start({ role, ...given, spared: true });
  const deadline = host.now() + START_MS;
  for (let gapMs = 5; !stateOf(child); gapMs *= 1.2) {
    if (child.exit() || host.now() > deadline) {
      throw new Error(`${role} ${child.exit() ?? 'did not start in time'}. ${child.output()}`);
    }
    await host.sleep(gapMs);
  }
  return child;
}
