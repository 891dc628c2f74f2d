import { setImmediate as microtasksDone } from 'node:timers/promises';
import { sweep } from '../../shared/run/sweep.ts';
import { invoke } from './lambda.ts';
import { Rules } from './rules.ts';
import { arrange, STORM_MS } from './scenario.ts';
import { World } from './world.ts';

const MINUTE_MS = 60_000;
const GIVE_UP_MS = 20 * MINUTE_MS;

/** A storm of troubles, then calm, in which everything must come to rest. The rules are checked after every step. */
export async function simulate(seed) {
  const world = new World(seed);
  const { clock } = world.services;
  const rules = new Rules(world);
  const began = clock.now();
  arrange(world);
  world.later(world.pick([STORM_MS, 100_000]) + 1, () => world.heal());
  (async () => {
    for (await clock.sleep(world.between(0, MINUTE_MS)); ; await clock.sleep(MINUTE_MS))
      world.later(0, () => invoke(world, sweep));
  })();

  // A stalled Lambda or a late command may still be on its way when all looks quiet.
  let quietSince = began;
  while (world.violations.length === 0 && clock.now() - began < GIVE_UP_MS && clock.now() - quietSince < 45_000) {
    clock.tick();
    await microtasksDone();
    rules.afterStep();
    if (!world.quiet || !rules.settled) quietSince = clock.now();
  }
  if (world.violations.length === 0) rules.atEnd();
  return world;
}

/** Stops at the first seed that breaks a rule. */
export async function simulateSeeds(first, count) {
  const counts = {};
  for (let seed = first; seed < first + count; seed++) {
    const world = await simulate(seed);
    for (const [what, times] of Object.entries(world.counts)) counts[what] = (counts[what] ?? 0) + times;
    if (world.violations.length > 0) {
      return { counts, failure: `Seed ${seed}: ${world.violations[0]}. To replay it: npm run simulate -- 1 ${seed}` };
    }
  }
  return { counts, failure: undefined };
}
