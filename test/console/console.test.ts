import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import axe from 'axe-core';
import type { Browser, Page } from 'playwright-core';
import { afterAll, afterEach, beforeAll, describe, expect, it } from 'vitest';
import { hasChromium, launchChromium, runConsole, type TestConsole } from '../support/browser.ts';
import { startSandbox, type TestSandbox } from '../support/sandbox.ts';
import { harEntry } from '../unit/traffic/support.ts';

const PATIENTLY = { timeout: 60_000 };
const MARKUP = '<img src=x onerror="document.title=1"><script>document.title=1</script>';
const yamlOf = (id, name = 'First') => `id: ${id}
name: ${JSON.stringify(name)}
description: ${JSON.stringify(name)}
target: { app: orders, instance: 1 }
# Keep it short.
faults:
  - type: process-pause
    args: { process: shop-pricing, duration: 2s }
`;

describe.runIf(hasChromium())('the console', () => {
  let sandbox: TestSandbox;
  let served: TestConsole;
  let browser: Browser;
  let page: Page;
  let runId: string;
  const complaints = [];
  const apply = (text) => sandbox.api('apply', { source: { file: 'test.yaml', text, vars: {} } });
  const button = (name, on = page) => on.getByRole('button', { name, exact: true });
  const field = (name, on = page) => on.locator(`[name="${name}"]`);

  async function visitor(path = '/') {
    const visiting = await browser.newPage();
    visiting.setDefaultTimeout(PATIENTLY.timeout);
    visiting.on('pageerror', (error) => complaints.push(error.message));
    visiting.on(
      'request',
      (request) => /^(blob:)?http:\/\/127\.0\.0\.1:/.test(request.url()) || complaints.push(request.url()),
    );
    await visiting.goto(served.url.replace('/?', `${path}?`));
    return visiting;
  }

  async function saved(name) {
    const [file] = await Promise.all([page.waitForEvent('download'), button(name).click()]);
    return readFileSync(await file.path(), 'utf8');
  }

  beforeAll(async () => {
    sandbox = await startSandbox();
    [served, browser] = await Promise.all([runConsole(sandbox.dir), launchChromium()]);
    page = await visitor();
  });
  afterEach(() => expect(complaints.splice(0)).toEqual([]));
  afterAll(async () => {
    await Promise.all([browser?.close(), served?.stop()]);
    await sandbox?.stop();
  });

  it('creates a scheduled template in the form, with errors in place and the plan before saving', async () => {
    await page.getByRole('link', { name: 'New template' }).click();
    await field('id').fill('weekly');
    await field('faults[0].type').selectOption('process-pause');
    await field('faults[0].args.process').fill('shop-pricing');
    await field('faults[0].args.duration').fill('5 bananas');
    await page.locator('[name="faults[0].args.duration"][aria-invalid=true]').waitFor();
    await field('faults[0].args.duration').fill('5m');
    await button('Add assertion').click();
    await field('observability.assertion[0].threshold').fill('2');
    await field('observability.metrics').pressSequentially('orders-p99, orders-qps');
    await field('schedule.cron').fill('0 3 * * SUN');
    await field('schedule.timezone').fill('Asia/Shanghai');
    await page.getByText('At 03:00, only on Sunday (Asia/Shanghai)').waitFor();
    expect(await page.locator('.beside time').count()).toBe(5);
    await page.getByRole('region', { name: 'Planned targets' }).getByText(/^i-/).waitFor();
    await button('Save').click();
    await page.waitForURL('**/templates/weekly');
    const { spec } = await sandbox.api('getTemplate', { id: 'weekly' });
    expect(spec).toMatchObject({
      schedule: { timezone: 'Asia/Shanghai' },
      steps: [[{ type: 'process-pause', durationMs: 300_000 }]],
    });
    expect(spec.metrics).toHaveLength(3);
  });

  it('runs it, moves the chart, and stops it with the kill switch', async () => {
    await button('Run now').click();
    await button('Start the run').click();
    await page.waitForURL('**/runs/*');
    runId = page.url().split('/').at(-1);
    await page.locator('.chart .fault').first().waitFor();
    const latest = () => page.locator('.chart').first().locator('.dot title').last().textContent();
    const first = await latest();
    await expect.poll(latest, PATIENTLY).not.toBe(first);
    await page.getByText(/^proven: asked/).waitFor();

    await button('Kill switch').press('Enter');
    await page.getByLabel('Reason').fill(MARKUP);
    await page.keyboard.press('Enter');
    await page.locator('.verdict', { hasText: 'aborted' }).waitFor();
    expect(await sandbox.api('getRun', { id: runId })).toMatchObject({ code: 'kill-switch', cleanup: 'confirmed' });
    expect(await saved('Download report')).toContain(runId);
  });

  it('verifies, filters and exports the audit', async () => {
    await page.getByRole('link', { name: 'Audit', exact: true }).click();
    await page.getByRole('cell', { name: 'kill-switch-engaged' }).first().waitFor();
    await button('Verify').click();
    await page.getByText('The audit is intact.').waitFor();
    await page.getByLabel('Run id').fill(runId);
    await button('Filter').click();
    await page.waitForURL(`**/audit?run=${runId}`);
    await page.getByRole('cell', { name: 'kill-switch-engaged' }).waitFor({ state: 'detached' });
    const { items } = await sandbox.api('listAudit', { run: runId });
    expect(
      (await saved('Export JSON Lines'))
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line)),
    ).toEqual(items);
  });

  it('replays a recording and shows what differs', async () => {
    const entries = [harEntry('http://shop/a', { price: 1 }), harEntry('http://shop/b', { price: 2 })];
    const har = sandbox.file(JSON.stringify({ log: { version: '1.2', entries } }));
    expect(await sandbox.cli('recordings', 'upload', har, '--name', 'evening', '--app', 'orders')).toMatchObject({
      code: 0,
    });
    const shop = createServer((_, response) => response.end('{"price":1}')).listen(0, '127.0.0.1');
    await once(shop, 'listening');
    await page.goto(`${served.origin}/recordings`);
    await page.getByRole('link', { name: 'Replay' }).click();
    await page.getByLabel('Send to').fill(`http://127.0.0.1:${shop.address().port}`);
    await button('Start the replay').click();
    const row = page.getByRole('row', { name: /body\.price/ });
    await row.waitFor().finally(() => shop.close());
    expect(await row.getByRole('cell').allTextContents()).toEqual(['2', 'GET /b', 'body.price', '2', '1']);
  });

  it('says on every page who pulled the switch, shows names as text, and passes axe in light, dark and narrow', async () => {
    await apply(yamlOf('marked', MARKUP));
    const { killSwitch } = await sandbox.api('status', {});
    const paths = [
      '',
      'runs',
      `runs/${runId}`,
      'templates',
      'templates/marked',
      'templates/weekly/edit',
      'coverage',
      'findings',
      'hosts',
      'recordings',
      'audit',
      'runs/absent',
    ];
    for (const path of paths) {
      await page.goto(`${served.origin}/${path}`);
      await page.locator('.banner', { hasText: MARKUP }).getByTitle(killSwitch.by).waitFor();
      await expect.poll(() => page.locator('.loading').count(), PATIENTLY).toBe(0);
      if (path === 'templates/marked') expect(await page.locator('h1').textContent()).toBe(MARKUP);
      expect(await page.locator('main img, body script').count()).toBe(0);
      await page.evaluate(axe.source);
      for (const [colorScheme, width] of [
        ['light', 1280],
        ['dark', 375],
      ]) {
        await page.emulateMedia({ colorScheme });
        await page.setViewportSize({ width, height: 800 });
        const { violations } = await page.evaluate('axe.run()');
        expect(violations.map(({ id, nodes }) => `/${path}, ${colorScheme}: ${id} in ${nodes[0].html}`)).toEqual([]);
        expect(await page.evaluate('document.documentElement.scrollWidth'), path).toBeLessThanOrEqual(width);
      }
    }
    await button('Release').click();
    await button('Release the switch').click();
    await page.locator('.banner').waitFor({ state: 'detached' });
    expect((await sandbox.api('status', {})).killSwitch).toBeNull();
  }, 300_000);

  it('sends the kill switch ahead of reads that hang', async () => {
    const stuck = await visitor('/audit');
    await stuck.route(/\/api\/(?!kill)/, () => {});
    const asked = stuck.waitForRequest('**/api/listRuns');
    await stuck.getByRole('link', { name: 'Overview' }).click();
    const read = await asked;
    await button('Kill switch', stuck).click();
    const dropped = stuck.waitForEvent('requestfailed', (request) => request === read);
    await Promise.all([dropped, stuck.waitForResponse('**/api/kill'), button('Stop everything', stuck).click()]);
    await stuck.close();
    expect(await sandbox.api('releaseKill', {})).toEqual({ released: true });
  });

  it('approves, pauses and resumes', async () => {
    await page.goto(`${served.origin}/templates/weekly`);
    const stored = () => sandbox.api('getTemplate', { id: 'weekly' });
    for (const verb of ['Approve', 'Pause']) {
      await button(verb).click();
      await button(verb, page.getByRole('dialog')).click();
      await page.getByRole('dialog').waitFor({ state: 'detached' });
    }
    expect(await stored()).toMatchObject({ approval: { version: 1 }, paused: {} });
    await button('Resume').click();
    await expect.poll(async () => (await stored()).paused, PATIENTLY).toBeUndefined();
  });

  it('aborts a run', async () => {
    const { id } = await sandbox.api('startRun', { templateId: 'weekly', requestId: 'to-abort' });
    await page.goto(`${served.origin}/runs/${id}`);
    await button('Abort').click();
    await button('Abort the run').click();
    expect(await sandbox.ended(id)).toMatchObject({ verdict: 'aborted', code: 'aborted', cleanup: 'confirmed' });
  });

  it('loses nothing when two people edit at once, nor of the other templates in the file', async () => {
    await apply(`${yamlOf('sibling')}---\n${yamlOf('shared')}`);
    const [ann, bob] = [await visitor('/templates/shared/edit'), await visitor('/templates/shared/edit')];
    await field('name', ann).fill("Ann's");
    await field('target.instance', ann).fill('2');
    await field('name', bob).fill("Bob's");
    await field('faults[0].args.duration', bob).fill('9s');
    await apply(yamlOf('sibling', 'Edited meanwhile'));
    await button('Save', ann).click();
    await ann.waitForURL('**/templates/shared');
    await bob.reload();
    await button('Save', bob).click();
    await bob.getByText('saved version 2 while you were editing').waitFor();
    await bob.getByLabel('Keep mine').check();
    await button('Merge and review', bob).click();
    await button('Save', bob).click();
    await bob.locator('ins', { hasText: 'duration: 9s' }).waitFor();

    const { spec, version, shown } = await sandbox.api('getTemplate', { id: 'shared' });
    expect({ version, ...spec }).toMatchObject({
      version: 3,
      name: "Bob's",
      targets: [{ amount: { instances: 2 } }],
      steps: [[{ durationMs: 9000 }]],
    });
    expect(shown.source.text).toContain('# Keep it short.');
    expect((await sandbox.api('getTemplate', { id: 'sibling' })).spec.name).toBe('Edited meanwhile');
  });

  it('shows no data to a browser that lacks the token, and keeps the token out of the address', async () => {
    const stranger = await browser.newPage();
    await stranger.goto(`${served.origin}/templates/weekly?token=old`);
    await stranger.getByText('This console needs its token').waitFor(PATIENTLY);
    await stranger.goto(served.url);
    await stranger.getByRole('heading', { name: 'Overview' }).waitFor(PATIENTLY);
    expect(stranger.url()).toBe(`${served.origin}/`);
    await stranger.goto(`${served.origin}/templates?token=wrong`);
    await stranger.getByRole('link', { name: 'weekly' }).waitFor(PATIENTLY);
  });
});
