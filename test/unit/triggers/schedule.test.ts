import { describe, expect, it } from 'vitest';
import { tickInput } from '../../../events/tick.ts';
import { sweep } from '../../../shared/run/sweep.ts';
import { handleTrigger } from '../../../shared/triggers/handle.ts';
import { DAY, HOUR, MINUTE } from '../../../shared/units/duration.ts';
import { governed, HOURLY, iso, sourceOf } from '../../support/governed.ts';
import { tasks } from '../../support/memory/drive.ts';

const id = 'slow-orders';

async function nextOutcomes(g) {
  await g.tick(await g.reachSlot());
  return g.outcomes();
}

it('runs a slot once, whenever its tick comes again, and nothing on create, edit or resume', async () => {
  const g = governed();
  await g.ready({ schedule: { cron: '* * * * *', 'history-limit': 1 } });
  await g.apply({ schedule: { cron: '* * * * *', 'history-limit': 1 }, name: 'Edited' });
  await g.ok('pause', { id });
  await g.ok('resume', { id });
  expect(await g.outcomes()).toEqual([]);
  const slot = await g.reachSlot();
  await Promise.all([g.tick(slot), g.tick(slot), g.tick(slot + 20_000)]);
  expect(await g.outcomes()).toEqual(['passed']);
  expect(await nextOutcomes(g)).toEqual(['passed']);
  await g.tick(slot);
  expect(await g.outcomes()).toEqual([]);
});

it('skips a slot that is past its start deadline, with the reason on record', async () => {
  const g = governed();
  await g.ready({ schedule: { cron: '0 * * * *', 'start-deadline': '20m' } });
  for (const [lateMs, outcome] of [
    [19 * MINUTE, 'passed'],
    [21 * MINUTE, 'too-late'],
  ]) {
    const slot = await g.reachSlot();
    g.s.clock.advance(lateMs);
    await g.tick(slot);
    expect(await g.outcomes()).toEqual([outcome]);
  }
  const [last] = (await g.ok('listAudit', { order: 'newest', limit: 1 })).items;
  expect(last).toMatchObject({ action: 'skipped', detail: { reason: expect.stringContaining('21m') } });
});

it('spreads starts over the jitter window, the same in every delivery', async () => {
  const offsets = async () => {
    const g = governed();
    await g.ready({ schedule: { cron: '0 * * * *', jitter: '30m' } });
    const found = [];
    for (let count = 0; count < 8; count++) {
      const slot = await g.reachSlot();
      await g.tick(slot);
      const [{ verdict, startedAt }] = await g.drain();
      expect(verdict).toBe('passed');
      found.push(startedAt - slot);
    }
    return found;
  };
  const first = await offsets();
  expect(first.every((offset) => offset >= 0 && offset <= 30 * MINUTE)).toBe(true);
  expect(Math.max(...first) - Math.min(...first)).toBeGreaterThan(10 * MINUTE);
  expect(await offsets()).toEqual(first);
});

it("skips a replaced schedule's tick without using up the new one's slot", async () => {
  const g = governed();
  await g.apply({ schedule: { cron: '*/5 * * * *' } });
  const old = g.s.schedules.stored.get(id);
  await g.ready(HOURLY);
  const slot = await g.reachSlot();
  await handleTrigger(g.s, tickInput(old, iso(slot)));
  await g.tick(slot);
  expect((await g.outcomes()).sort()).toEqual(['passed', 'stale-schedule']);
});

it('runs the next slot, and no other, after a pause across 200', async () => {
  const g = governed();
  await g.ready(HOURLY);
  await g.ok('pause', { id, reason: 'Migration' });
  for (let count = 0; count < 200; count++) expect(await nextOutcomes(g)).toEqual(['paused']);
  await g.ok('resume', { id });
  expect(await g.outcomes()).toEqual([]);
  expect(await nextOutcomes(g)).toEqual(['passed']);
  expect(g.s.log.errors).toEqual([]);
  expect(g.notices(/keeps being skipped/)).toHaveLength(2);
});

// Locks never expire. The sweeper frees them, once the hosts are confirmed clean.
it('shows skips while a crashed run holds its lock, and runs again once it is swept', async () => {
  const g = governed();
  await g.ready(HOURLY);
  const slot = await g.reachSlot();
  await g.tick(slot);
  const [{ id: runId }] = (await g.ok('status')).runs;
  await tasks.plan(g.s, { runId, task: 'plan' });
  g.s.executions.started.set(runId, 'ended');

  await g.tick(await g.reachSlot());
  const blocked = (await g.ok('status')).runs.at(-1).id;
  for (const task of ['plan', 'finish']) await tasks[task](g.s, { runId: blocked, task });
  expect(await g.ok('getRun', { id: blocked })).toMatchObject({ verdict: 'refused', code: 'locked' });
  await sweep(g.s);
  expect(await nextOutcomes(g)).toEqual(['passed']);
});

it('tells the owner at the third skip in a row, and counts afresh after a run', async () => {
  const g = governed();
  await g.ready(HOURLY);
  const skipTwice = async () => {
    await g.ok('pause', { id });
    await nextOutcomes(g);
    await nextOutcomes(g);
  };
  await skipTwice();
  await g.ok('resume', { id });
  await nextOutcomes(g);
  await skipTwice();
  expect(g.notices(/keeps being skipped/)).toEqual([]);
  await nextOutcomes(g);
  expect(g.notices(/keeps being skipped/)).toMatchObject([{ owner: 'team-orders', channels: ['oncall'] }]);
});

it('does not let the slots that a long run skips push it out of the history', async () => {
  const g = governed();
  const faults = [{ type: 'cpu-stress', args: { load: '50%', duration: '5m' } }];
  await g.apply({ faults, schedule: { cron: '* * * * *', 'history-limit': 2 } });
  const long = g.run();
  for (let slot = 0; slot < 4; slot++) {
    await g.s.clock.sleep(60_000);
    await g.run();
  }
  await long;
  await g.ok('pause', { id: 'slow-orders' });
  await g.run();
  expect((await g.ok('listRuns')).items.map(({ code }) => code)).toEqual(['paused', 'locked', 'held']);
});

describe('blackouts', () => {
  const from = (minute) => [{ kind: 'weekly', days: [1], fromMinute: minute, toMinute: 600, timezone: 'UTC' }];
  const long = { faults: [{ type: 'cpu-stress', args: { load: '50%', duration: '5m' } }] };

  it('refuse a run that would reach into one', async () => {
    const g = governed({ policy: { blackouts: from(184) } });
    await g.apply(long);
    expect((await g.run()).code).toBe('blackout');
    g.s.policy.blackouts = from(190);
    expect((await g.run()).verdict).toBe('passed');
  });

  it('refuse when the change calendar is closed or cannot be read, and abort when it closes', async () => {
    const g = governed({ policy: { blackouts: [{ kind: 'calendar', name: 'freeze' }] } });
    await g.apply(long);
    const running = g.run();
    await g.s.clock.sleep(MINUTE);
    g.s.calendars.isOpen = async () => false;
    await g.housekeep();
    expect(await running).toMatchObject({ verdict: 'aborted', code: 'blackout', cleanup: 'confirmed' });
    expect(await g.run()).toMatchObject({ verdict: 'refused', code: 'blackout' });
    g.s.calendars.isOpen = () => Promise.reject(new Error('AccessDenied'));
    expect((await g.run()).code).toBe('calendar-unreadable');
  });
});

describe('the self-check', () => {
  async function check(g, lateMs = 0) {
    g.s.clock.advance(DAY);
    const tick = { squall: 'self-check', scheduledTime: iso(g.s.clock.now() - lateMs) };
    await g.deliver(tick);
    await g.drain();
    await g.deliver(tick);
    await g.drain();
    return { ...(await g.ok('selfCheck')).latest, gauge: g.s.gauges.recorded.at(-1).name };
  }

  it('passes on a different host each day, under the tightest limits and in a blackout', async () => {
    const blackouts = [{ kind: 'dates', from: '2027-01-01', to: '2027-12-31', timezone: 'UTC' }];
    const g = governed({ hosts: 3, policy: { blackouts } });
    Object.assign(g.s.policy.limits, { servicePercent: 30, fleetPercent: 30 });
    const days = [await check(g), await check(g), await check(g), await check(g)];
    const ids = [...g.s.fleet.hosts.keys()];
    expect(days).toMatchObject([...ids, ids[0]].map((hostId) => ({ hostId, problems: [], gauge: 'SelfCheckPassed' })));
    expect(g.s.gauges.recorded).toHaveLength(4);
  });

  it("uses none of the day's quota", async () => {
    const g = governed();
    g.s.policy.limits.runsPerDay = 1;
    await check(g);
    expect((await g.run({ source: sourceOf() })).verdict).toBe('passed');
  });

  it('passes over a protected host', async () => {
    const g = governed({ hosts: 0, policy: { protectedTags: { role: ['primary'] } } });
    g.s.fleet.add({ app: 'orders', role: 'primary' });
    const { instance } = g.s.fleet.add({ app: 'orders' });
    expect(await check(g)).toMatchObject({ hostId: instance.id, problems: [] });
  });

  it.each([
    [/late/, () => HOUR],
    [/ran agent memory/, (s) => void Object.assign(s.commands, { currentRelease: async () => 'newer' })],
    [/full course/, (s) => void Object.assign(s.fleet, { deliveryMs: () => Infinity })],
    [/No host/, (s) => s.fleet.hosts.clear()],
  ])('fails with %s', async (words, spoil) => {
    const g = governed();
    const result = await check(g, spoil(g.s));
    expect([result.gauge, result.problems[0]]).toEqual(['SelfCheckFailed', expect.stringMatching(words)]);
    expect(g.notices(/self-check failed/)).not.toEqual([]);
  });
});
