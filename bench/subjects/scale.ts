import { max, median } from 'simple-statistics';
import type { RouteName } from '../../shared/api/routes.ts';
import type { RunView } from '../../shared/run/run.ts';
import { type Row, row } from '../row.ts';
import type { Peaks } from '../support/metered-services.ts';
import { Model } from '../support/model.ts';
import { freezeTemplate } from '../support/templates.ts';
import { cpuMsOf, peakMbOf } from '../support/usage.ts';
import { GUARDED, World } from '../support/world.ts';

const SSM_CALLS_A_SECOND = 3;
const FIS_QUOTA = "the peer is AWS FIS's listed quota";
const LIMITS: Record<keyof Peaks, [what: string, limit: number]> = {
  itemKb: ['largest item, KB', 400],
  replyKb: ['largest reply of the API, KB', 6 * 1024],
  messageKb: ['largest event, notice or task result, KB', 256],
  historyEvents: ['longest history, events', 25_000],
};

function passed(runs: RunView[]): RunView[] {
  const others = runs.filter(({ verdict }) => verdict !== 'passed');
  for (const [code, same] of Map.groupBy(others, ({ code }) => code)) {
    console.error(`${same.length} ended ${code}: ${same[0]?.reason}`);
  }
  return runs.filter(({ verdict, cleanup }) => verdict === 'passed' && cleanup === 'confirmed');
}

function limitRows(job: string, { peaks }: Model): Row[] {
  return Object.entries(LIMITS).map(([name, [what, limit]]) => {
    const peak = peaks[name as keyof Peaks];
    return row(`${job}: ${what}`, peak, { goal: `under ${limit}`, met: peak < limit });
  });
}

/** Counted on the model hosts themselves. */
function mostFaultedAtOnce({ memory }: Model): number {
  const faults: { from: number; to: number }[] = [...memory.fleet.hosts.values()].flatMap(({ history }) => history);
  const changes = faults.flatMap(({ from, to }) => [
    { at: from, by: 1 },
    { at: to, by: -1 },
  ]);
  let faulted = 0;
  return max([0, ...changes.sort((a, b) => a.at - b.at || a.by - b.by).map(({ by }) => (faulted += by))]);
}

function startMany(model: Model, name: string, count: number, duration: string): Promise<RunView[]> {
  return Promise.all(
    Array.from({ length: count }, (_, index) => {
      const app = `${name}-${index}`;
      model.addHosts(app, 1);
      return model.run(freezeTemplate(duration, { id: app, target: { app, instance: 1 }, ...GUARDED }));
    }),
  );
}

/** The worst of three seeds, since who gets SSM's calls is a matter of luck. */
async function manyRuns(count: number): Promise<Row[]> {
  const models = [1, 2, 3].map((seed) => new Model(SSM_CALLS_A_SECOND, seed));
  let active = count;
  for (const model of models) {
    active = Math.min(active, passed(await startMany(model, 'app', count, '5m')).length, mostFaultedAtOnce(model));
  }
  return [
    row('Runs that start together, are active together and pass', active, {
      peer: 5,
      goal: `${count}; ${FIS_QUOTA}`,
      met: active === count,
    }),
    ...limitRows(`${count} runs`, models[0] as Model),
  ];
}

/** Fifteen steps, since each one adds its evidence from every host to the run's view. */
async function manyTargets(count: number): Promise<Row[]> {
  const model = new Model(SSM_CALLS_A_SECOND);
  model.addHosts('orders', count);
  const { faults } = freezeTemplate('2s') as { faults: object[] };
  const run = await model.run(freezeTemplate('2s', { ...GUARDED, rest: '1s', faults: Array(15).fill(faults[0]) }));
  await model.sweep();
  await Promise.all([model.api('getRun', { id: run.id }), model.api('listAudit', { limit: 1000 })]);
  const targets = passed([run]).length * mostFaultedAtOnce(model);
  return [
    row('Targets faulted together in one run that passes', targets, { goal: String(count), met: targets === count }),
    ...limitRows(`${count} targets, 15 steps`, model),
  ];
}

/** The agents of 20 runs die, so each host needs a revert just as `rivals` new runs plan and inject. */
async function secondsToRevert(rivals: number): Promise<number> {
  const model = new Model(SSM_CALLS_A_SECOND);
  const { clock, fleet } = model.memory;
  const ending = startMany(model, 'ending', 20, '10m');
  const hosts = [...fleet.hosts.values()];
  await clock.sleep(120_000);
  const { runs } = await model.api('status', {});
  const starting = startMany(model, 'starting', rivals, '2s');
  await clock.sleep(5000);
  const from = clock.now();
  for (const host of hosts) host.killAgent();
  await Promise.all(runs.map(({ id }) => model.api('abortRun', { id })));
  if ((await ending).some(({ cleanup }) => cleanup !== 'confirmed')) return Infinity;
  if (passed(await starting).length < rivals) return Infinity;
  const reverts = [...fleet.commands.values()].filter(({ kind }) => kind === 'revert');
  const firstRevertAt = (id: string): number => reverts.find(({ hostIds }) => hostIds.includes(id))?.at ?? Infinity;
  return (max(hosts.map(({ instance }) => firstRevertAt(instance.id))) - from) / 1000;
}

async function revertsFirst(): Promise<Row> {
  const [alone, contested] = [await secondsToRevert(0), await secondsToRevert(80)];
  return row('Until 20 runs have sent their reverts while 80 others start, s', contested, {
    peer: alone,
    goal: 'at most twice the time with none starting',
    met: contested <= 2 * alone,
  });
}

/** Their answer is about everything of one kind: each audit record, finding or service. */
const READS_ALL: RouteName[] = ['verifyAudit', 'findings', 'scores'];

async function readsOfEveryRequest(world: World): Promise<Map<string, number>> {
  const reads = new Map<string, number>();
  const count = async (name: string, work: () => Promise<unknown>): Promise<void> => {
    world.meter.counts.clear();
    await work();
    reads.set(name, world.meter.counts.get('tableRead') ?? 0);
  };
  await count('a sweep', () => world.sweep());
  await count('a run', () => world.run(freezeTemplate('2s', GUARDED)));
  await world.callEveryRoute(async (route, call) => (READS_ALL.includes(route) ? undefined : count(route, call)));
  return reads;
}

async function manyTemplates(count: number): Promise<Row[]> {
  const world = new World(2, SSM_CALLS_A_SECOND);
  const few = await readsOfEveryRequest(await world.growTo({ templates: count / 10, runs: 20 }));
  const many = await readsOfEveryRequest(await world.growTo({ templates: count, runs: 200 }));
  const scanning = [...many].filter(([name, units]) => units > 2 * (few.get(name) ?? 0) + 5);
  for (const [name, units] of scanning) console.error(`${name} reads ${few.get(name)} units, and then ${units}`);
  let listed = 0;
  for (let after: string | null | undefined; after !== null;) {
    const page = await world.api('listTemplates', { after });
    [listed, after] = [listed + page.items.length, page.next];
  }
  return [
    row('Templates applied and listed', listed, { peer: 500, goal: `${count}; ${FIS_QUOTA}`, met: listed === count }),
    row('Requests that read over twice as much after ten times the templates and runs', scanning.length, {
      goal: `none of ${many.size}`,
      met: scanning.length === 0,
    }),
    ...limitRows(`${count} templates`, world),
  ];
}

/** SSM is not throttled here, since a queue's retries grow with the square of its length. The model hosts' share is included. */
async function growth(
  job: string,
  size: number,
  work: (world: World, size: number) => Promise<unknown>,
): Promise<Row[]> {
  // All are kept to the end, so that none is collected during a later one's measure.
  const worlds: World[] = [];
  const fresh = (): World => worlds[worlds.push(new World(0)) - 1] as World;
  const measures = {
    'CPU ms': (world: World, size: number) => cpuMsOf(() => work(world, size)),
    'heap MB': (world: World, size: number) => peakMbOf(world.s.clock, () => work(world, size)),
  };
  await work(fresh(), size / 10);
  const rows: Row[] = [];
  for (const [unit, measure] of Object.entries(measures)) {
    // What V8 compiles or frees of its own accord can be as much as the small job.
    const tenths: number[] = [];
    while (tenths.length < 3) tenths.push(await measure(fresh(), size / 10));
    const [tenth, whole] = [median(tenths), await measure(fresh(), size)];
    const goal = `at most 12 times that of ${size / 10}`;
    rows.push(row(`${size} ${job}: ${unit}`, whole, { peer: tenth, goal, met: whole <= 12 * tenth }));
  }
  return rows;
}

/** Every agent dies in mid-fault, so that each host must be reverted and confirmed through SSM. */
function silentTargets(world: World, count: number): Promise<RunView> {
  for (const host of world.addHosts('orders', count))
    host.onInject = () => world.s.clock.sleep(20_000).then(() => host.killAgent());
  return world.run(freezeTemplate('30s', GUARDED));
}

/** In simulated time, with all of SSM throttled. */
export async function rows(): Promise<Row[]> {
  return [
    ...(await manyRuns(100)),
    ...(await manyTargets(1000)),
    await revertsFirst(),
    ...(await manyTemplates(10_000)),
    ...(await growth('targets', 1000, silentTargets)),
    ...(await growth('runs', 100, (world, count) => startMany(world, 'app', count, '1m'))),
    ...(await growth('templates', 10_000, (world, templates) => world.growTo({ templates, runs: 0 }))),
  ];
}
