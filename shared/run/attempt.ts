import type { Log } from '../ports/clock.ts';

export function errorText(error: unknown): string {
  return error instanceof Error ? error.message || error.name : String(error);
}

/** For work whose failure must not hold up what follows. Logs the error, and says whether the work was done. */
export async function attempt({ log }: { log: Log }, what: string, work: () => Promise<unknown>): Promise<boolean> {
  try {
    await work();
    return true;
  } catch (error) {
    log.error(`Could not ${what}`, { error: errorText(error) });
    return false;
  }
}
