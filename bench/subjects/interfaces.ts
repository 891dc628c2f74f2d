import { packagePath } from '../../shared/package-path.ts';
import { type Row, row } from '../row.ts';
import { nodeCpuMs } from '../support/child-cpu.ts';
import { withCleanUp } from '../support/clean-up.ts';
import { coldStarts } from '../support/cold-starts.ts';
import { commandLines } from '../support/command-lines.ts';
import { fromTests } from '../support/from-tests.ts';
import { cpuMsOf } from '../support/usage.ts';
import { World } from '../support/world.ts';

const { memoryDeployment } = await fromTests('cli/memory-deployment.ts');

const SMALL = { hosts: 2, templates: 3, runs: 3, files: 3, apps: 1 };
const LARGE = { hosts: 1000, templates: 10_000, runs: 200, files: 1000, apps: 500 };
/** Their exit code tells what they found: here a policy with no `page`, and templates with no check. */
const VERDICTS = /^(doctor|import)$/;

function policyWith(apps: number): object {
  const named = (value: object): object =>
    Object.fromEntries(Array.from({ length: apps }, (_, index) => [`service-${index}`, value]));
  return { apps: named({ team: 'shop' }), metrics: named({ namespace: 'Shop', name: 'Latency', stat: 'p99' }) };
}

/** CPU milliseconds by the name of what was timed. What fails is told, and has no time. */
async function timeEverything(size: typeof SMALL): Promise<Map<string, number>> {
  const times = new Map<string, number>();
  const note = async (name: string, cpuMs: Promise<number>): Promise<void> => {
    times.set(name, (await cpuMs.catch((error) => console.error(`${name}: ${error.message}`))) ?? NaN);
  };
  const world = await new World(size.hosts).growTo(size);
  // The first round is for the compiler, as a warm function would have had.
  for (const _ of [1, 2]) await world.callEveryRoute((route, call) => note(`API ${route}`, cpuMsOf(call)));

  const { folder, close } = await memoryDeployment(world.memory);
  await withCleanUp(close, async () => {
    const env = { SQUALL_SANDBOX: folder, SQUALL_RUNTIME_X64: 'node.tgz', SQUALL_RUNTIME_ARM64: 'node.tgz' };
    for (const [name, words] of await commandLines(world, folder, size.files)) {
      const accepted = VERDICTS.test(name) ? [0, 1, 3] : [0];
      const run = (): Promise<number> =>
        nodeCpuMs([packagePath('bin/squall'), ...words], { cwd: folder, env, accepted });
      // Fills Node's compile cache, as an earlier use would have.
      if (size === SMALL) await nodeCpuMs([packagePath('bin/squall'), words[0] ?? '', '--help'], { cwd: folder, env });
      await note(`squall ${name}`, run());
    }
    for (const [name, cpuMs] of await coldStarts(folder, policyWith(size.apps)))
      times.set(`Cold start of ${name}`, cpuMs);
  });
  return times;
}

/** The slowest first. */
export async function rows(): Promise<Row[]> {
  const [small, large] = [await timeEverything(SMALL), await timeEverything(LARGE)];
  return [...large]
    .sort(([, a], [, b]) => (b || Infinity) - (a || Infinity))
    .map(([name, cpuMs]) =>
      row(`${name}, large input, CPU ms`, cpuMs, { peer: small.get(name), goal: 'the peer is the small input' }),
    );
}
