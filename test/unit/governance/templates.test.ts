import { describe, expect, it } from 'vitest';
import { DAY, HOUR, MINUTE } from '../../../shared/units/duration.ts';
import { ALICE, BOB, crashAtWrite, governed, HOURLY, sourceOf } from '../../support/governed.ts';
import { driveRun } from '../../support/memory/drive.ts';

const id = 'slow-orders';
const codes = ({ blockers }) => blockers.map((blocker) => blocker.code);
const actions = async (g) =>
  (await g.ok('listAudit')).items.filter((record) => record.chain === `template:${id}`).map((record) => record.action);
const harder = { faults: [{ type: 'cpu-stress', args: { load: '90%', duration: '10s' } }] };

describe('apply', () => {
  it('creates, updates and removes the schedule, and starts nothing', async () => {
    const g = governed();
    const { stored } = g.s.schedules;
    expect(await g.apply(HOURLY)).toMatchObject({ change: 'created', version: 1 });
    expect(await g.apply(HOURLY, BOB)).toMatchObject({ change: 'unchanged', version: 1 });
    expect(await g.apply({ schedule: { cron: '0 3 * * *', timezone: 'Asia/Shanghai' } })).toMatchObject({
      change: 'updated',
    });
    expect(stored.get(id)).toMatchObject({
      expression: expect.stringMatching(/^cron\(0 3 /),
      timezone: 'Asia/Shanghai',
    });
    await g.apply();
    expect(stored.size).toBe(0);
    expect(g.s.executions.started.size).toBe(0);
    expect(await actions(g)).toEqual(['template-created', 'template-updated', 'template-updated']);
  });

  it('starts a rate one interval away, and keeps its rhythm across edits', async () => {
    const g = governed();
    const first = g.s.clock.now() + 2 * HOUR;
    expect((await g.apply({ schedule: { cron: '@every 2h' } })).nextAt).toBe(first);
    g.s.clock.advance(HOUR);
    expect((await g.apply({ schedule: { cron: '@every 2h' }, ...harder })).nextAt).toBe(first);
    expect(g.s.schedules.stored.get(id).startAt).toBe(first);
  });

  it('says what blocks the schedule, and each remedy mends it', async () => {
    const g = governed({ policy: { page: undefined } });
    const bare = await g.apply({ ...HOURLY, observability: undefined });
    expect(codes(bare)).toEqual(['no-check', 'no-page', 'no-manual-run', 'not-approved']);
    g.s.policy.page = 'oncall';
    expect((await g.apply(HOURLY)).blockers.map(({ remedy }) => remedy)).toEqual([
      `squall run ${id}`,
      `squall approve ${id}`,
    ]);
    await g.run();
    expect(codes(await g.ok('approve', { id }, BOB))).toEqual([]);
  });

  it('stores nothing from a file with a problem', async () => {
    const g = governed();
    const { status, body } = await g.call('apply', { source: sourceOf({ schedule: { cron: 'soon' } }) });
    expect([status, body.problems[0].path]).toEqual([400, 'schedule.cron']);
    expect(g.s.table.partitions.size).toBe(0);
  });

  it('keeps the text and vars of a file larger than one item', async () => {
    const g = governed();
    const source = sourceOf({ name: '${env}' }, { env: 'staging' });
    source.text += `\n${'# 订单 😀 "a comment"\n'.repeat(25_000)}`;
    await g.ok('apply', { source });
    expect((await g.ok('getTemplate', { id })).shown).toMatchObject({ source, spec: { name: 'staging' } });
  });

  it('loses no version when many edit at once, and Scheduler ends up with the last', async () => {
    const g = governed();
    const { put } = g.s.schedules;
    let delayMs = 1000;
    g.s.schedules.put = async (schedule) => {
      delayMs = Math.max(0, delayMs - 100);
      await g.s.clock.sleep(delayMs);
      return put(schedule);
    };
    const crons = [1, 2, 3, 4, 5, 6].map((hour) => `0 ${hour} * * *`);
    await Promise.all(crons.map((cron, index) => g.apply({ schedule: { cron } }, index % 2 ? ALICE : BOB)));
    const versions = await Promise.all(crons.map((_, index) => g.ok('getTemplate', { id, version: index + 1 })));
    expect(versions.map(({ shown }) => shown.spec.schedule.cron).sort()).toEqual(crons);
    expect(g.s.schedules.stored.get(id).expression).toBe(versions[0].spec.schedule.expression);
    expect(await actions(g)).toHaveLength(6);
  });

  it('is finished by housekeeping, or did not happen, wherever it crashes', async () => {
    for (let nth = 1, crashed = true; crashed; nth++) {
      const g = governed();
      const revive = crashAtWrite(g.s, nth);
      await g.call('apply', { source: sourceOf(HOURLY) });
      crashed = revive();
      g.s.clock.advance(2 * MINUTE);
      await g.housekeep();
      const exists = (await g.call('getTemplate', { id })).status === 200;
      expect([g.s.schedules.stored.has(id), await actions(g)]).toEqual([exists, exists ? ['template-created'] : []]);
    }
  });
});

describe('editing', () => {
  it('voids the approval and the clean run only when it changes what the template does', async () => {
    const g = governed();
    await g.ready(HOURLY);
    expect(codes(await g.apply({ schedule: { cron: '0 0 * * * *' }, description: 'New words' }, BOB))).toEqual([]);
    expect(await g.ok('getTemplate', { id })).toMatchObject({ created: { by: ALICE }, edited: { by: BOB } });
    expect(codes(await g.apply({ ...HOURLY, ...harder }))).toEqual(['no-manual-run', 'not-approved']);
  });

  it('refuses a waiting run of the version before', async () => {
    const g = governed();
    await g.ready(HOURLY);
    await g.tick(await g.reachSlot());
    await g.apply({ ...HOURLY, ...harder });
    expect(await g.outcomes()).toEqual(['edited']);
  });

  it('takes a manual run that observed as the trial of a template that only observes', async () => {
    const g = governed();
    await g.apply({ ...HOURLY, mode: 'observe' });
    expect((await g.run()).code).toBe('observed');
    expect(codes(await g.ok('getTemplate', { id }))).toEqual(['not-approved']);
    await g.apply(HOURLY);
    expect(codes(await g.ok('getTemplate', { id }))).toContain('no-manual-run');
  });

  it('gives no credit for a manual run that was edited meanwhile, was of another file, or was aborted', async () => {
    const g = governed();
    await g.apply(HOURLY);
    const running = g.run();
    await g.s.clock.sleep(3000);
    await g.apply({ ...HOURLY, ...harder });
    expect((await running).verdict).toBe('passed');
    expect((await g.run({ source: sourceOf(HOURLY) })).templateVersion).toBeNull();
    await g.ok('abortRun', { id: (await g.start()).id });
    await g.drain();
    expect(codes(await g.ok('getTemplate', { id }))).toContain('no-manual-run');
    await g.run({ source: sourceOf({ ...HOURLY, ...harder }) });
    expect(codes(await g.ok('getTemplate', { id }))).toEqual(['not-approved']);
  });
});

describe('a policy change', () => {
  const metric = (namespace) => ({
    errors: {
      name: 'errors',
      source: { kind: 'cloudwatch', namespace, name: 'Errors', dimensions: {}, stat: 'Average' },
      periodMs: MINUTE,
      lagMs: 0,
      missing: 'unknown',
      traffic: false,
    },
  });

  it('reaches stored templates without voiding anything', async () => {
    const g = governed({ policy: { metrics: metric('Old') } });
    const fields = { ...HOURLY, observability: { guards: [{ http: 'http://orders.internal/' }], metrics: ['errors'] } };
    await g.ready(fields);
    g.s.policy.metrics = metric('New');
    await g.tick(await g.reachSlot());
    expect(await g.drain()).toMatchObject([
      { verdict: 'passed', spec: { metrics: [{ source: { namespace: 'New' } }] } },
    ]);
    expect(await g.apply(fields)).toMatchObject({ change: 'unchanged', blockers: [] });
  });

  it('stops and reports a template that it no longer allows', async () => {
    const g = governed();
    await g.ready(HOURLY);
    g.s.policy.limits.faultDurationMs = 5000;
    expect(codes((await g.ok('listTemplates')).items[0])).toEqual(['policy-changed']);
    await g.tick(await g.reachSlot());
    expect(await g.outcomes()).toEqual(['policy-changed']);
    expect((await g.call('startRun', { templateId: id, requestId: '1' })).body.code).toBe('policy-changed');
  });
});

describe.each([
  ['pause', 'paused'],
  ['deleteTemplate', 'deleted'],
])('%s', (route, code) => {
  it('stops the live run', async () => {
    const g = governed();
    await g.apply(HOURLY);
    const running = driveRun(g.s, (await g.start()).id);
    await g.s.clock.sleep(3000);
    expect((await g.ok('status')).faulted).toHaveLength(1);
    await g.ok(route, { id });
    expect(await running).toMatchObject({ verdict: 'aborted', code, cleanup: 'confirmed' });
  });
});

it('starts afresh after a delete, but goes on with the versions and the audit', async () => {
  const g = governed();
  await g.ready(HOURLY);
  await g.ok('deleteTemplate', { id });
  expect([g.s.schedules.stored.size, (await g.ok('listTemplates')).items]).toEqual([0, []]);
  const again = await g.apply(HOURLY);
  expect([again.change, again.version, codes(again)]).toEqual(['created', 2, ['no-manual-run', 'not-approved']]);
  expect(await actions(g)).toEqual(['template-created', 'template-approved', 'template-deleted', 'template-created']);
});

describe('expiry', () => {
  it('warns once a week before, stops at 90 days, and goes on after renew', async () => {
    const g = governed();
    await g.ready(HOURLY);
    const after = async (ms) => {
      g.s.clock.advance(ms);
      await g.housekeep();
      return g.notices(/expire/).map((notice) => notice.subject);
    };
    expect(await after(82 * DAY)).toEqual([]);
    expect(await after(2 * DAY)).toEqual([`${id} expires soon`]);
    await g.apply({ ...HOURLY, description: 'This is no renewal' });
    expect(await after(MINUTE)).toHaveLength(1);
    expect(await after(7 * DAY)).toEqual([`${id} expires soon`, `${id} has expired`]);
    await g.tick(await g.reachSlot());
    expect(await g.outcomes()).toEqual(['expired']);
    await g.ok('renew', { id });
    await g.tick(await g.reachSlot());
    expect(await g.outcomes()).toEqual(['passed']);
  });

  it("follows the template's own date, and applying it again undoes no renewal", async () => {
    const g = governed();
    await g.apply({ expires: '2027-01-10' });
    g.s.clock.advance(8 * DAY);
    expect((await g.run()).code).toBe('expired');
    await g.ok('renew', { id });
    expect(codes(await g.apply({ expires: '2027-01-10', name: 'Renamed' }))).toEqual([]);
  });
});
