import type { Environment } from './lambda-environment.ts';

export interface Pool {
  take(): Promise<Environment>;
  giveBack(environment: Environment): void;
}

const IDLE_MS = 2 * 60_000;

/**
 * One function's environments. Lambda starts one for every waiting call at once, which would swamp a small machine.
 * Here they start one after another, and a call takes whichever is free first.
 */
export function environmentPool(start: () => Environment): Pool {
  const idle: { environment: Environment; expiry: NodeJS.Timeout }[] = [];
  const waiting: ((environment: Environment) => void)[] = [];
  let growing = false;

  function offer(environment: Environment): void {
    const waiter = waiting.shift();
    if (waiter) waiter(environment);
    else idle.push({ environment, expiry: setTimeout(environment.destroy, IDLE_MS) });
  }

  async function grow(): Promise<void> {
    growing = true;
    while (waiting.length > 0) {
      const environment = start();
      await environment.ready;
      // One that failed to load goes to a caller too, whom it gives the error.
      offer(environment);
    }
    growing = false;
  }

  return {
    async take() {
      for (let warm = idle.pop(); warm; warm = idle.pop()) {
        clearTimeout(warm.expiry);
        if (warm.environment.alive()) return warm.environment;
      }
      const { promise, resolve } = Promise.withResolvers<Environment>();
      waiting.push(resolve);
      if (!growing) void grow();
      return promise;
    },
    giveBack(environment) {
      if (environment.alive()) offer(environment);
    },
  };
}
