import type { Browser } from 'playwright-core';
import { hasChromium, launchChromium, runConsole, type TestConsole } from '../../test/support/browser.ts';
import { startSandbox } from '../../test/support/sandbox.ts';
import { type Row, row } from '../row.ts';
import { withCleanUp } from '../support/clean-up.ts';
import { fillHistory } from '../support/history.ts';
import { medianOf } from '../support/timing.ts';

const [TEMPLATES, RUNS] = [10_000, 100_000];
const GOAL_MS = 1000;
const RUN = {
  id: 'pause',
  target: { app: 'orders', instance: 1 },
  faults: [{ type: 'process-pause', args: { process: 'shop-pricing', duration: '5s' } }],
  observability: {
    metrics: ['orders-error-rate', 'orders-p99', 'orders-qps'],
    assertion: [{ metric: 'orders-qps', operator: '>', threshold: 0, for: '4s' }],
  },
};

/** Each page, and something that only its content has. */
function pages(runId: string): [name: string, path: string, content: string][] {
  return [
    ['overview', '/', '.slot'],
    ['runs', '/runs', 'tbody tr'],
    ['a run', `/runs/${runId}`, '.chart'],
    ['templates', '/templates', 'tbody tr'],
    ['templates by prefix', '/templates?prefix=service-177', 'tbody tr'],
    ['a template', '/templates/service-177-drill-8860', '.difference'],
    ['the editor', '/templates/service-177-drill-8860/edit', '.editor'],
    ['coverage', '/coverage', '.matrix'],
    ['findings', '/findings', 'details'],
    ['hosts', '/hosts', 'tbody tr'],
    ['recordings', '/recordings', '.empty'],
    ['audit', '/audit', 'tbody tr'],
  ];
}

/** From the start of a full page load, with nothing cached, until the content is there and nothing is still loading. */
async function timePages(browser: Browser, { url, origin }: TestConsole, runId: string): Promise<Row[]> {
  const page = await browser.newPage();
  await page.goto(url);
  const rows: Row[] = [];
  for (const [name, path, content] of pages(runId)) {
    const shown = `document.querySelector('${content}') && !document.querySelector('.loading, .notice.bad:not(:has(.verdict))') && performance.now()`;
    const ms = await medianOf(5, async () => {
      await page.goto(origin + path, { waitUntil: 'commit' });
      for (const deadline = Date.now() + 60_000; Date.now() < deadline; await page.waitForTimeout(10)) {
        const at = await page.evaluate<number | false | null>(shown);
        if (at) return at;
      }
      throw new Error(`${path} did not show its content`);
    });
    rows.push(
      row(`Console with ${TEMPLATES} templates and ${RUNS} runs: ${name}, ms`, ms, {
        goal: `under ${GOAL_MS}`,
        met: ms < GOAL_MS,
      }),
    );
  }
  return rows;
}

export async function rows(): Promise<Row[]> {
  if (!hasChromium()) return [];
  const sandbox = await startSandbox();
  return withCleanUp(sandbox.stop, async () => {
    const run = await sandbox.ended(await sandbox.start(RUN));
    await fillHistory(sandbox, run, TEMPLATES, RUNS);
    const [served, browser] = await Promise.all([runConsole(sandbox.dir), launchChromium()]);
    const stop = async (): Promise<void> => void (await Promise.all([browser.close(), served.stop()]));
    return withCleanUp(stop, () => timePages(browser, served, run.id));
  });
}
