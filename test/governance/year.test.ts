import { expect, it } from 'vitest';
import { tickInput } from '../../events/tick.ts';
import { nextTimes } from '../../shared/schedule/next.ts';
import { handleTrigger } from '../../shared/triggers/handle.ts';
import { DAY, HOUR, MINUTE } from '../../shared/units/duration.ts';
import { crashAtWrite, governed, iso } from '../support/governed.ts';
import { seededRandom } from '../support/memory/clock.ts';

const SEED = 2027;
const ZONES = ['America/New_York', 'Europe/Berlin', 'Asia/Shanghai', 'Australia/Lord_Howe', 'UTC'];
const DEADLINE_MS = 20 * MINUTE;
const JITTER_MS = 10 * MINUTE;

/** Weekly ones fall on Sunday at 01:30 or 02:30, when clocks change. */
const templates = Array.from({ length: 50 }, (_, index) => {
  const isWeekly = index < 10;
  const due = isWeekly
    ? { hour: index < 5 ? 1 : 2, minute: 30, weekday: 'Sun' }
    : { hour: index % 24, minute: index, day: (index % 28) + 1 };
  const cron = `${due.minute} ${due.hour} ${due.day ?? '*'} * ${isWeekly ? 0 : '*'}`;
  return { id: `t-${index}`, cron, due, timezone: ZONES[index % 5], jitterMs: index % 7 === 6 ? JITTER_MS : 0 };
});

/** Asks the platform's own calendar, not Squall's cron code. */
function wallClock(at, timeZone) {
  const options = {
    timeZone,
    hourCycle: 'h23',
    weekday: 'short',
    month: 'numeric',
    day: 'numeric',
    hour: 'numeric',
    minute: 'numeric',
  };
  const parts = new Intl.DateTimeFormat('en-US', options).formatToParts(at);
  return Object.fromEntries(parts.map(({ type, value }) => [type, type === 'weekday' ? value : Number(value)]));
}

it('keeps fifty templates to their slots for a year, with an audit that verifies', async () => {
  const random = seededRandom(SEED);
  const g = governed({ hosts: 0 });
  const { s } = g;
  for (const { id, cron, timezone, jitterMs } of templates) {
    s.fleet.add({ app: id });
    const schedule = { cron, timezone, 'start-deadline': '20m', jitter: `${jitterMs / MINUTE}m` };
    await g.ready({
      id,
      target: { app: id, instance: 1 },
      faults: [{ type: 'noop', args: { duration: '2s' } }],
      schedule,
    });
  }
  const start = s.clock.now();
  const end = start + 365 * DAY;
  const someTime = () => start + Math.floor(random.fraction() * 360 * DAY);
  const within = (spans, at) => spans.find(({ from, to }) => at >= from && at < to);

  const agenda = [];
  const outages = Array.from({ length: 12 }, someTime).map((from) => ({ from, to: from + 2 * DAY }));
  const slots = [];
  const barred = new Map(templates.map(({ id }) => [id, []]));
  for (const [index, { id }] of templates.entries()) {
    const schedule = s.schedules.stored.get(id);
    for (const slot of nextTimes(schedule, start, 53).filter((at) => at < end)) {
      slots.push(`${id} ${iso(slot)}`);
      const deliver = () => handleTrigger(s, tickInput(schedule, iso(slot)));
      const delays = [random.fraction() * MINUTE, ...[MINUTE, 3 * HOUR].filter(() => random.fraction() < 0.3)];
      for (const delay of delays) {
        const at = Math.floor(slot + delay);
        agenda.push({ at: within(outages, at)?.to ?? at, act: () => deliverThroughCrash(deliver) });
      }
    }
    if (index % 4 === 0) {
      const from = someTime();
      barred.get(id).push({ from, to: from + 40 * DAY });
      agenda.push(
        { at: from, act: () => g.ok('pause', { id }) },
        { at: from + 40 * DAY, act: () => g.ok('resume', { id }) },
      );
    }
    // Most are renewed in time. Every fifth lapses, and is renewed only on day 200.
    const lapses = index % 5 === 1;
    if (lapses) barred.get(id).push({ from: start + 90 * DAY, to: start + 200 * DAY });
    for (const day of lapses ? [200, 285] : [85, 170, 255, 340])
      agenda.push({ at: start + day * DAY, act: () => g.ok('renew', { id }) });
  }
  for (let at = start; at < end; at += DAY) agenda.push({ at, act: () => g.housekeep() });

  /** One delivery in ten dies at some write, and SQS delivers it again. */
  async function deliverThroughCrash(deliver) {
    if (random.fraction() < 0.1) {
      const revive = crashAtWrite(s, 1 + Math.floor(random.fraction() * 7));
      await deliver().catch(() => {});
      await s.clock.sleep(1);
      revive();
    }
    await deliver();
  }

  const runs = [];
  for (const { at, act } of agenda.sort((a, b) => a.at - b.at)) {
    s.clock.advance(Math.max(0, at - s.clock.now()));
    await act();
    runs.push(...(await g.drain()));
  }
  s.clock.advance(HOUR);
  await g.housekeep();

  // Every slot is on record once, as a run or as a skip.
  expect(runs.map((run) => `${run.template} ${run.trigger.key}`).sort()).toEqual(slots.sort());
  const injected = runs.filter((run) => run.steps.length > 0);
  const launches = [...s.fleet.commands.values()].filter(({ kind, at }) => kind === 'launch' && at >= start);
  expect(launches).toHaveLength(injected.length);

  const days = new Set();
  for (const run of runs) {
    const { due, timezone, jitterMs } = templates.find(({ id }) => id === run.template);
    const slot = run.trigger.at;
    const wall = wallClock(slot, timezone);
    expect(wall, run.id).toMatchObject(due);
    days.add(`${run.template} ${Math.floor((slot - start) / (300 * DAY))} ${wall.month} ${wall.day}`);
    const isBarred = (at) => within(barred.get(run.template), at) !== undefined;
    if (run.steps.length === 0) {
      expect(
        run.code === 'too-late' ? within(outages, slot) : isBarred(run.createdAt),
        `${run.id} ${run.code}`,
      ).toBeTruthy();
      continue;
    }
    expect(run.verdict).toBe('passed');
    expect(run.startedAt - slot).toBeGreaterThanOrEqual(0);
    expect(run.startedAt - slot).toBeLessThanOrEqual(DEADLINE_MS + jitterMs);
    expect(isBarred(run.startedAt), run.id).toBe(false);
  }
  // No local day has two: the hour that autumn repeats ran once.
  expect(days.size).toBe(runs.length);
  const ranOn = (id, day) => runs.some((run) => run.template === id && run.trigger.key.startsWith(day));
  expect([ranOn('t-5', '2027-03-07'), ranOn('t-5', '2027-03-14'), ranOn('t-0', '2027-11-07')]).toEqual([
    true,
    false,
    true,
  ]);

  expect(injected.length).toBeGreaterThan(700);
  const skipCodes = new Set(runs.filter((run) => run.steps.length === 0).map((run) => run.code));
  expect([...skipCodes].sort()).toEqual(['expired', 'paused', 'too-late']);
  expect(g.notices(/has expired/)).toHaveLength(10);

  const pages = await g.all('verifyAudit');
  expect(pages.flatMap((page) => page.problems)).toEqual([]);
  const records = (await g.all('listAudit', { limit: 1000 })).flatMap((page) => page.items);
  expect(pages.reduce((sum, page) => sum + page.records, 0)).toBe(records.length);
  expect(records.filter((record) => record.action === 'triggered')).toHaveLength(runs.length + templates.length);
  expect(s.log.errors).toEqual([]);
});
