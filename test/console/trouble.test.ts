import { readFileSync } from 'node:fs';
import type { Browser, Page } from 'playwright-core';
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, it } from 'vitest';
import { handleApi } from '../../shared/api/handle.ts';
import { readLive, updateLive } from '../../shared/run/live.ts';
import { runKey } from '../../shared/run/records.ts';
import { memoryDeployment } from '../cli/memory-deployment.ts';
import { hasChromium, launchChromium, runConsole, type TestConsole } from '../support/browser.ts';

const PATIENTLY = { timeout: 60_000 };
const yamlOf = (id) => `id: ${id}
vars: { held: 1s, who: nobody }
name: For \${who}
target: { app: orders, instance: 1 }
faults:
  - type: noop
    args: { duration: "\${held}" }
`;

describe.runIf(hasChromium())('the console, over a deployment in memory', () => {
  let deployment: Awaited<ReturnType<typeof memoryDeployment>>;
  let served: TestConsole;
  let browser: Browser;
  let page: Page;
  const api = async (route, input) =>
    (await handleApi(deployment.s, { route, input, callerArn: 'arn:aws:iam::111122223333:user/bob' })).body;
  const apply = (id, vars = {}) => api('apply', { source: { file: 'a.yaml', text: yamlOf(id), vars } });
  const visit = (path, tab = page) => tab.goto(served.url.replace('/?', `${path}?`));
  const button = (name) => page.getByRole('button', { name, exact: true });
  const banner = (hasText) => page.locator('.banner', { hasText }).waitFor();
  const addComment = async (id) => page.getByLabel('YAML', { exact: true }).fill(`# Mine.\n${yamlOf(id)}`);

  beforeAll(async () => {
    deployment = await memoryDeployment();
    [served, browser] = await Promise.all([runConsole(deployment.folder), launchChromium()]);
  });
  beforeEach(async () => {
    page = await (await browser.newContext()).newPage();
    page.setDefaultTimeout(PATIENTLY.timeout);
  });
  afterEach(async () => {
    await page.context().close();
    Object.assign(deployment, { apiDown: false, expired: false });
    await api('releaseKill', {});
  });
  afterAll(async () => {
    await Promise.all([browser?.close(), served?.stop()]);
    deployment?.close();
  });

  it('says that a kill worked while the API is down, and shows no old count as current', async () => {
    await visit('/');
    await page.getByText('0 targets faulted now').waitFor();
    deployment.apiDown = true;
    await button('Kill switch').click();
    await button('Stop everything').click();
    await banner('The kill switch was engaged when last heard of');
    expect(await page.locator('.tiles .figure').first().textContent()).toBe('Unknown');
    deployment.apiDown = false;
    await api('releaseKill', {});
    await expect.poll(() => page.locator('.banner').count(), PATIENTLY).toBe(0);
  });

  it('says that a kill failed, even if its dialog was closed first', async () => {
    await visit('/');
    const held = Promise.withResolvers();
    await page.route('**/api/kill', (route) => held.resolve(route));
    await button('Kill switch').click();
    await button('Stop everything').click();
    await button('Close').click();
    await page.getByRole('dialog').waitFor({ state: 'detached' });
    await (await held.promise).abort();
    await banner('"Stop everything" failed');
  });

  it("frees the connections that another tab's reads hold", async () => {
    const other = await page.context().newPage();
    await other.route('**/api/listRuns', () => {});
    const [read] = await Promise.all([other.waitForRequest('**/api/listRuns'), visit('/runs', other), visit('/')]);
    await button('Kill switch').click();
    await Promise.all([other.waitForEvent('requestfailed', (one) => one === read), button('Stop everything').click()]);
    await banner('The kill switch is engaged');
  });

  it('says to sign in again when the credentials have expired', async () => {
    deployment.expired = true;
    await visit('/');
    await banner('Sign in again');
  });

  it("saves a comment and a --var, and merges them with someone else's --var", async () => {
    await apply('given', { held: '2s', who: 'Ann' });
    await visit('/templates/given/edit');
    await addComment('given');
    await page.locator('[name="--var held"]').fill('3s');
    await apply('given', { held: '9s', who: 'Ann' });
    await button('Save').click();
    await page.getByLabel('Keep mine').check();
    await button('Merge and review').click();
    await button('Use the default of who').click();
    await button('Save').click();
    await page.waitForURL('**/templates/given');
    const { spec, shown } = await api('getTemplate', { id: 'given' });
    expect(spec).toMatchObject({ name: 'For nobody', steps: [[{ durationMs: 3000 }]] });
    expect(shown.source.text).toBe(`# Mine.\n${yamlOf('given')}`);
  });

  it('keeps an edit whose template was deleted, and asks before the tab closes', async () => {
    await apply('orphan');
    await visit('/templates/orphan/edit');
    await addComment('orphan');
    await page.getByRole('heading', { name: 'Edit orphan' }).click();
    await api('deleteTemplate', { id: 'orphan' });
    await button('Save').click();
    await page.getByText('Nothing was saved').waitFor();
    const asked = [];
    page.on('dialog', (dialog) => asked.push(dialog.type()) && dialog.accept());
    await page.reload();
    expect(asked).toEqual(['beforeunload']);
    await button('Save').click();
    await page.waitForURL('**/templates/orphan');
    expect((await api('getTemplate', { id: 'orphan' })).shown.source.text).toContain('# Mine.');
  });

  it('runs no version that was applied after the question was asked', async () => {
    await apply('moving');
    await visit('/templates/moving');
    await button('Run now').click();
    await apply('moving', { held: '2s' });
    await button('Start the run').click();
    await page.getByText('moving is at version 2, not 1').waitFor();
    await page.getByText('Changes from version 1').waitFor();
    await page.getByRole('heading', { name: 'Run version 1 of moving now?' }).waitFor();
    expect((await api('listRuns', { template: 'moving' })).items).toEqual([]);
  });

  it('renews and deletes', async () => {
    await apply('upkeep');
    const stored = () => api('getTemplate', { id: 'upkeep' });
    const { expiresAt } = await stored();
    await visit('/templates/upkeep');
    await button('Renew').click();
    await page.getByText('Renewed until').waitFor();
    expect((await stored()).expiresAt).toBeGreaterThan(expiresAt);
    await button('Delete').click();
    await button('Delete the template').click();
    await page.waitForURL('**/templates');
    expect((await stored()).code).toBe('no-such-template');
  });

  it("shows a run's replayed traffic, releases its target, and exports that as CSV", async () => {
    await apply('held');
    const { id: runId } = await api('startRun', { templateId: 'held', requestId: 'one' });
    await expect.poll(async () => (await api('getRun', { id: runId })).verdict, PATIENTLY).not.toBeNull();
    const differing = [
      { entry: 7, request: 'GET /<b>', differences: [{ path: 'status', expected: '200', actual: '503' }] },
    ];
    const summary = { sent: 10, matched: 4, differed: 6, differing };
    await deployment.s.table.put(runKey(runId, 'replay'), { hostId: 'i-9', recordingId: 'r', summary });
    await visit(`/runs/${runId}`);
    await page.getByText('10 sent, 4 matched, 6 differed. The table has the first 1.').waitFor();
    const cells = page.getByRole('region', { name: 'Replayed traffic' }).getByRole('cell');
    expect(await cells.allTextContents()).toEqual(['7', 'GET /<b>', 'status', '200', '503']);

    const id = 'prod:shop:orders-1';
    await updateLive(deployment.s, (live) => {
      live.quarantined[id] = { id, app: 'orders', runId, since: Date.now(), reason: 'Silent' };
      return true;
    });
    await visit('/hosts');
    await button('Release').click();
    await page.getByLabel('Reason').fill('=1+1, "好"');
    await button('Release the target').click();
    await page.getByText('Quarantined targets').waitFor({ state: 'detached' });
    expect((await readLive(deployment.s)).quarantined).toEqual({});

    await visit('/audit');
    const [file] = await Promise.all([page.waitForEvent('download'), button('Export CSV').click()]);
    const csv = readFileSync(await file.path(), 'utf8');
    expect(csv).toMatch(/^\uFEFFtime,chain,/);
    const row = csv.split('\n').find((line) => line.includes('"host-released"'));
    expect(row).toMatch(/"\{.*"{2}reason"{2}:"{2}=1\+1, \\"{2}好\\"{4}.*\}"/);
  });
});
