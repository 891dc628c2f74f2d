import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { App } from 'aws-cdk-lib';
import { Template } from 'aws-cdk-lib/assertions';
import { selfCheckInput } from '../../events/tick.ts';
import { SquallStack } from '../../infra/index.ts';
import { handleTrigger } from '../../shared/triggers/handle.ts';
import { DAY, MINUTE } from '../../shared/units/duration.ts';
import { type Row, row } from '../row.ts';
import { Meter } from '../support/meter.ts';
import { Model } from '../support/model.ts';
import { freezeTemplate } from '../support/templates.ts';

const FIS_DOLLARS_AN_ACTION_MINUTE = 0.1;
const DAYS_A_MONTH = 30;
/** Lambda keeps five long polls of 20 s open on each queue that it serves. */
const QUEUE_POLLS_A_DAY = (5 * DAY) / 20_000;

const metric = (name: string): object => ({ namespace: 'Shop', name, stat: 'Average' });
const TEN_MINUTES = freezeTemplate('10m', {
  observability: {
    guards: [{ http: 'http://orders.internal/health' }],
    assertion: [
      { metric: metric('Errors'), operator: '<', threshold: 0.01 },
      { metric: metric('Latency'), operator: '<', threshold: 1 },
    ],
  },
});

async function runRows(): Promise<Row[]> {
  const model = new Model();
  model.addHosts('orders', 2);
  const { verdict, reason, plan } = await model.run(TEN_MINUTES);
  if (verdict !== 'passed' || !plan) throw new Error(`The run ended ${verdict}: ${reason}`);
  // The next sweep seals the run's audit and copies its report.
  await model.s.clock.sleep(MINUTE);
  await model.sweep();
  const { dollars } = model.meter;
  console.error(`A run: ${model.meter}`);
  const estimate = plan.estimatedCostUsd;
  return [
    row('Cost of a 10-minute run on 2 hosts, $', dollars, {
      peer: 10 * FIS_DOLLARS_AN_ACTION_MINUTE,
      goal: "at most 0.01; the peer is AWS FIS's list price",
      met: dollars <= 0.01,
    }),
    row("The same by `plan`'s estimate, $", estimate, {
      peer: dollars,
      goal: 'within a fifth of the count',
      met: Math.abs(estimate / dollars - 1) <= 0.2,
    }),
  ];
}

/** What the synthesised stack is billed for whether or not it is used. */
function addStandingCosts(month: Meter): void {
  const dir = mkdtempSync(join(tmpdir(), 'squall-bench-'));
  try {
    const empty = join(dir, 'squall.yaml');
    writeFileSync(empty, 'preset: production\n');
    const props = { policyFile: empty, runtimes: { x64: empty, arm64: empty } };
    const template = Template.fromStack(new SquallStack(new App({ outdir: join(dir, 'out') }), 'Squall', props));
    for (const { Properties } of Object.values(template.findResources('AWS::CloudWatch::Alarm'))) {
      month.add('alarmMetricMonth', Properties.Metrics?.filter((one: object) => 'MetricStat' in one).length ?? 1);
    }
    const queues = Object.keys(template.findResources('AWS::Lambda::EventSourceMapping')).length;
    month.add('queueRequest', queues * QUEUE_POLLS_A_DAY * DAYS_A_MONTH);
  } finally {
    rmSync(dir, { recursive: true, force: true });
  }
}

async function idleRow(): Promise<Row> {
  const model = new Model();
  const { s } = model;
  model.addHosts('orders', 2);
  await model.invoke('admit', () => handleTrigger(s, selfCheckInput(new Date(s.clock.now()).toISOString())));
  await model.executeOpenRuns();
  for (let minute = 0; minute < DAY / MINUTE; minute++) await Promise.all([model.sweep(), s.clock.sleep(MINUTE)]);
  const month = new Meter();
  for (const [unit, count] of model.meter.counts) month.add(unit, count * DAYS_A_MONTH);
  addStandingCosts(month);
  console.error(`An idle month: ${month}`);
  return row('Cost of an idle month, $', month.dollars, { goal: 'at most 2', met: month.dollars <= 2 });
}

export async function rows(): Promise<Row[]> {
  return [...(await runRows()), await idleRow()];
}
