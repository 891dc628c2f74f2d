import { readFileSync } from 'node:fs';
import { load } from 'js-yaml';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { SANDBOX_POLICY } from '../../sandbox/shop/policy.ts';
import { packagePath } from '../../shared/package-path.ts';
import { canTestFaults } from '../agent/support/needs.ts';
import { DATABASE_TOOLS, isFull, startDatabase } from '../faults/database/server.ts';
import { startSandbox, type TestSandbox } from '../support/sandbox.ts';
import { frozenOn, HAS_TRAFFIC, SOON } from './experiments.ts';

const canHostDatabase = canTestFaults(DATABASE_TOOLS);
let sandbox: TestSandbox;

beforeAll(async () => {
  const databases = 'databases: { orders-write: { host: 127.0.0.1, credentials: /squall/orders-db } }';
  const reports = { count: 1, bare: true, tags: { app: 'reports', squall: 'inject' } };
  sandbox = await startSandbox({ hosts: [{ count: 4 }, reports], policy: SANDBOX_POLICY + databases });
});
afterAll(() => sandbox?.stop());

async function squall(...args) {
  const { code, stdout } = await sandbox.cli(...args, '--json');
  return { code, printed: JSON.parse(stdout) };
}

test("the capacity ramp finds the shop's limit, stops there and opens a finding", async () => {
  const { code, printed: run } = await squall('run', packagePath('examples/orders-capacity-ramp.yaml'));
  expect(run).toMatchObject({ verdict: 'failed', code: 'breach', measures: { safeRadius: { targets: 1 } } });
  expect(code).toBe(1);
  expect(run.plan.steps.map(({ targetIds }) => targetIds.length)).toEqual([1, 3, 4]);
  expect(run.steps.map(({ outcome }) => outcome.verdict)).toEqual(['passed', 'failed']);
  expect(await frozenOn(sandbox.hosts, 'shop-orders')).toEqual([]);
  expect((await squall('findings')).printed).toMatchObject([
    { template: run.template, targets: 3, priority: expect.stringMatching(/^P[01]$/) },
  ]);
});

describe.runIf(canHostDatabase)('the weekly mysql-pool-full example', () => {
  test("fills a real server's connections at its slot, and gives them back", { timeout: 240_000 }, async () => {
    const host = sandbox.hosts[4];
    await startDatabase(host);
    const example = load(readFileSync(packagePath('examples/faults/database/mysql-pool-full.yaml'), 'utf8'));
    const { id } = example;
    example.target.app = 'reports';
    Object.assign(example.faults[0].args, { 'max-connections': 0, duration: '6s' });
    example.observability.assertion = [HAS_TRAFFIC];

    await squall('apply', sandbox.file(example));
    const schedules = JSON.stringify(await sandbox.control('Schedules'));
    expect(schedules).toContain('cron(0 3 ? * SUN *)');
    expect(schedules).toContain('Asia/Shanghai');
    expect((await squall('run', id)).printed).toMatchObject({ reason: expect.stringContaining('Every check held') });
    expect((await squall('approve', id)).printed).toMatchObject([{ blockers: [] }]);

    expect(await isFull(host)).toBe(false);
    await sandbox.control('FireSchedule', { name: id, at: Math.floor(Date.now() / 60_000) * 60_000 });
    await expect.poll(() => isFull(host), SOON).toBe(true);
    const [latest] = (await sandbox.api('listRuns', { template: id })).items;
    expect(await sandbox.ended(latest.id)).toMatchObject({
      trigger: { kind: 'schedule' },
      verdict: 'passed',
      cleanup: 'confirmed',
      plan: { locks: expect.arrayContaining(['database:orders-write']) },
    });
    expect(await isFull(host)).toBe(false);
  });
});
