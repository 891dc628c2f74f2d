import { BatchWriteItemCommand, DynamoDBClient } from '@aws-sdk/client-dynamodb';
import pLimit from 'p-limit';
import { UNSEALED } from '../../shared/audit/store.ts';
import { applyTemplates } from '../../shared/governance/apply.ts';
import { CHANGING } from '../../shared/governance/change.ts';
import type { Key } from '../../shared/ports/table.ts';
import { recordResults } from '../../shared/results/record.ts';
import type { RunSummary, RunView } from '../../shared/run/run.ts';
import { indexKeys } from '../../shared/run/summary.ts';
import { inBatches } from '../../shared/store/batches.ts';
import { MINUTE } from '../../shared/units/duration.ts';
import type { TestSandbox } from '../../test/support/sandbox.ts';
import { fromTests } from './from-tests.ts';
import { sourceOf } from './model.ts';

const { memoryServices } = await fromTests('support/memory/services.ts');

const TEMPLATES_A_SERVICE = 50;
const ZONES = ['UTC', 'Asia/Shanghai', 'America/New_York', 'Europe/Berlin'];
const FAULTS = [
  { type: 'cpu-stress', args: { load: '80%', duration: '5m' } },
  { type: 'network-latency', args: { latency: '200ms', duration: '5m' } },
  { type: 'process-kill', args: { process: 'java', duration: '1m' } },
];

function templateOf(
  index: number,
): { id: string; target: { app: string }; faults: typeof FAULTS } & Record<string, unknown> {
  const app = `service-${Math.floor(index / TEMPLATES_A_SERVICE)}`;
  return {
    id: `${app}-drill-${index}`,
    name: `Drill ${index} of ${app}`,
    owner: 'team-bench',
    target: { app, instance: 1 } as { app: string },
    faults: FAULTS.slice(index % 3, (index % 3) + 1),
    schedule: { cron: `${index % 60} ${index % 23} * * ${index % 7}`, timezone: ZONES[index % 4] },
    observability: { guards: [{ http: 'http://orders.internal/health' }] },
  };
}

function pastRun(model: RunView, index: number, templates: number, at: number): RunView {
  const { id: template, target, faults } = templateOf(index % templates);
  const failed = index % 7 === 0;
  const steps = model.plan?.steps.map((step) => ({
    ...step,
    faults: faults.map((one) => ({ ...one, durationMs: 1 })),
  }));
  return {
    ...model,
    id: `run-${index.toString(16).padStart(16, '0')}`,
    template,
    apps: [target.app],
    faults: faults.map(({ type }) => type),
    createdAt: at,
    endedAt: at + MINUTE,
    verdict: failed ? 'failed' : 'passed',
    plan: model.plan && { ...model.plan, steps: steps ?? [] },
    measures: model.measures && { ...model.measures, score: failed ? 30 : 80 + (index % 20) },
  };
}

function summaryOf(run: RunView): RunSummary {
  const { id, template, apps, faults, mode, trigger, phase, createdAt, endedAt, verdict, cleanup, code, reason } = run;
  return { id, template, apps, faults, mode, trigger, phase, createdAt, endedAt, verdict, cleanup, code, reason };
}

/**
 * Fills the sandbox's table. The real use cases write the templates, scores and findings to memory, which is then
 * copied. Past runs are copies of `model`, and are stored only as the entries that list them.
 */
export async function fillHistory(
  sandbox: TestSandbox,
  model: RunView,
  templates: number,
  runs: number,
): Promise<void> {
  const stored = new Map<string, Map<string, unknown>>();
  const store = ({ partition, sort }: Key, value: unknown): void =>
    void stored.set(partition, (stored.get(partition) ?? new Map()).set(sort, value));
  const s = memoryServices({ hosts: 0, clock: { now: Date.now, sleep: async () => {} } });
  s.policy = await sandbox.api('policy', {});
  for (let index = 0; index < templates; index++) {
    await applyTemplates(s, sourceOf(templateOf(index)), 'arn:aws:iam::111122223333:user/bench');
  }
  for (let index = 0; index < runs; index++) {
    const run = pastRun(model, index, templates, model.createdAt - (runs - index) * MINUTE);
    const summary = summaryOf(run);
    for (const key of indexKeys(summary)) store(key, summary);
    // A scoreboard keeps its latest hundred runs, which two rounds of the templates fill.
    if (index >= runs - 2 * templates) await recordResults(s, run);
  }
  for (const [partition, items] of s.table.partitions) {
    // The sweeper would spend the bench on these two.
    if (partition === CHANGING || partition === UNSEALED) continue;
    for (const [sort, { json }] of items) store({ partition, sort }, JSON.parse(json));
  }

  const client = new DynamoDBClient(sandbox.aws());
  const requests = [...stored].flatMap(([partition, items]) =>
    [...items].map(([sort, value]) => ({
      PutRequest: {
        Item: {
          pk: { S: partition },
          sk: { S: sort },
          format: { N: '1' },
          revision: { S: 'bench' },
          json: { S: JSON.stringify(value) },
        },
      },
    })),
  );
  const table = sandbox.outputs.TableName as string;
  await pLimit(4).map(inBatches(requests, 25), (batch) =>
    client.send(new BatchWriteItemCommand({ RequestItems: { [table]: batch } })),
  );
}
