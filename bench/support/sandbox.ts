import { startSandbox, type TestSandbox } from '../../test/support/sandbox.ts';
import { withCleanUp } from './clean-up.ts';
import { freezeTemplate } from './templates.ts';
import { msUntil } from './timing.ts';
import { startVictim, type Victim } from './victim.ts';

/** A whole sandbox whose hosts each run a victim and nothing else. */
export async function withSandbox<T>(
  count: number,
  policy: string,
  work: (sandbox: TestSandbox, victims: Victim[]) => Promise<T>,
): Promise<T> {
  const sandbox = await startSandbox({ hosts: [{ count, bare: true }], isolation: 'namespaces', policy });
  return withCleanUp(
    () => sandbox.stop(),
    async () => {
      const victims: Victim[] = [];
      for (const host of sandbox.hosts) victims.push(await startVictim(host));
      return work(sandbox, victims);
    },
  );
}

/** Starts a run on every host, and gives its id once the control plane has heard from them all. */
export async function freezeAll(sandbox: TestSandbox, victims: Victim[]): Promise<string> {
  const id = await sandbox.start(freezeTemplate('10m'));
  const isOn = async (): Promise<boolean> => {
    const { steps, reason } = await sandbox.api('getRun', { id });
    if (reason) throw new Error(`The run ended early: ${reason}`);
    const heard = Object.values(steps[0]?.hosts ?? {}).filter(({ injectedAt }) => injectedAt);
    return heard.length === victims.length && victims.every(({ frozen }) => frozen());
  };
  await msUntil('every host was faulted', isOn, { everyMs: 500, withinMs: 180_000 });
  return id;
}

export function msUntilThawed(victims: Victim[]): Promise<number> {
  return msUntil('every host was clean', () => !victims.some(({ frozen }) => frozen()), { everyMs: 5 });
}
