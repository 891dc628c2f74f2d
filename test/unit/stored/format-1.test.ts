import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { runLines } from '../../../cli/views/run.ts';
import { contentOf } from '../../../shared/report/content.ts';
import { listFindings } from '../../../shared/results/findings.ts';
import { listScores } from '../../../shared/results/scores.ts';
import { listRuns, viewRun } from '../../../shared/run/views.ts';
import { memoryServices } from '../../support/memory/services.ts';
import { healthGuard, pause } from '../../support/memory/specs.ts';
import { run } from '../run/given.ts';

/** The runs, findings and scores that the source of commit 09ef465 stored for one passing and one failing run. */
async function loadFormat1() {
  const { now, items } = JSON.parse(readFileSync(new URL('format-1.json', import.meta.url), 'utf8'));
  const services = memoryServices({ hosts: 1, seed: 2 });
  await services.clock.sleep(now - services.clock.now());
  for (const [key, value] of items) await services.table.put(key, value);
  return services;
}

test('runs open with their verdicts and reports', async () => {
  const services = await loadFormat1();
  const views = await Promise.all((await listRuns(services, {})).items.map(({ id }) => viewRun(services, id)));
  expect(views).toMatchObject([
    { verdict: 'failed', impact: null, measures: { score: 52 } },
    { verdict: 'passed', impact: null, measures: { score: 99 } },
  ]);
  for (const view of views) {
    const text = JSON.stringify(contentOf(view, { apps: {}, region: 'us-east-1' })) + runLines(view).join('\n');
    expect(text).toContain('proven: asked on; measured on');
    expect(text).not.toMatch(/undefined|NaN/);
  }
});

test('a finding stays open until its own experiment passes, and the score goes on from its trend', async () => {
  const services = await loadFormat1();
  await run(services, { guards: [healthGuard], steps: [[pause(3000)]] });
  expect(await listFindings(services, {})).toHaveLength(1);
  await run(services, { guards: [healthGuard] });
  expect(await listFindings(services, {})).toEqual([]);
  const [{ trend }] = await listScores(services, 'orders');
  expect(trend.map(({ verdict }) => verdict)).toEqual(['passed', 'failed', 'passed', 'passed']);
});
