import { Cron } from 'croner';
import * as fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { translateCron } from '../../../shared/schedule/cron.ts';
import { nextTimes } from '../../../shared/schedule/next.ts';
import { describeSchedule } from '../../../shared/schedule/words.ts';

const iso = (time) => new Date(time).toISOString().slice(0, 16);
const preview = (cron, from, count) => {
  const { expression, timezone = 'UTC' } = translateCron(cron);
  return nextTimes({ expression, timezone }, Date.parse(from), count).map(iso);
};

describe("translation to Scheduler's dialect", () => {
  it.each([
    ['0 3 * * 0', 'cron(0 3 ? * SUN *)'],
    ['0 3 * * 7', 'cron(0 3 ? * SUN *)'],
    ['0 0 3 * * 0', 'cron(0 3 ? * SUN *)'],
    ['0 0 3 ? * sunday', 'cron(0 3 ? * SUN *)'],
    ['cron(0 3 ? * 1 *)', 'cron(0 3 ? * SUN *)'],
    ['0 3 ? * 1 *', 'cron(0 3 ? * SUN *)'],
    ['*/5 9-17 * * 1-5', 'cron(0/5 9-17 ? * MON-FRI *)'],
    ['0 0 * jan,jul */2', 'cron(0 0 ? JAN,JUL SUN,TUE,THU,SAT *)'],
    ['0 22-2 * * 5-7', 'cron(0 0-2,22,23 ? * SUN,FRI,SAT *)'],
    ['0 0 * * 0-7', 'cron(0 0 * * ? *)'],
    ['0 9 * * 1#2', 'cron(0 9 ? * 2#2 *)'],
    ['0 9 * * 7L', 'cron(0 9 ? * 1L *)'],
    ['@hourly', 'cron(0 * * * ? *)'],
    ['@Daily', 'cron(0 0 * * ? *)'],
    ['@midnight', 'cron(0 0 * * ? *)'],
    ['@weekly', 'cron(0 0 ? * SUN *)'],
    ['@monthly', 'cron(0 0 1 * ? *)'],
    ['@yearly', 'cron(0 0 1 JAN ? *)'],
    ['@annually', 'cron(0 0 1 JAN ? *)'],
    ['@every 2h', 'rate(2 hours)'],
    ['@every 1h30m', 'rate(90 minutes)'],
    ['rate(1 days)', 'rate(1 day)'],
  ])('turns %s into %s', (cron, expression) => {
    expect(translateCron(cron).expression).toBe(expression);
    expect(describeSchedule({ expression, timezone: 'UTC' })).not.toMatch(/undefined|NaN/);
  });

  it.each(['0 3 * * 0 Asia/Shanghai', 'CRON_TZ=Asia/Shanghai 0 3 * * 0', 'TZ=asia/shanghai cron(0 3 ? * SUN *)'])(
    'finds the zone in %s',
    (cron) => {
      const timing = translateCron(cron);
      expect(describeSchedule(timing)).toBe('At 03:00, only on Sunday (Asia/Shanghai)');
    },
  );

  it.each([
    ['0 3 1 * MON', /both day fields/],
    ['*/10 * * * * *', /no finer than a minute/],
    ['@every 90s', /no finer than a minute/],
    ['0 0 3 ? * 1', /Quartz/],
    ['0 3 30 2 *', /never fire/],
    ['60 3 * * *', /no minute/],
    ['*/90 * * * *', /step of 90/],
    ['cron(0 3 ? * 0 *)', /no day of the week/],
    ['cron(0 3 * * *)', /six fields/],
    ['0 3 * *', /five fields/],
    ['@reboot', /not a known/],
    ['0 3 * * * Asia/Shangai', /not a time zone/],
  ])('refuses %s', (cron, reason) => {
    expect(() => translateCron(cron)).toThrow(reason);
  });
});

describe('the next times', () => {
  it.each([
    ['30 2 * * * America/New_York', '2027-03-13T00:00Z', ['2027-03-13T07:30', '2027-03-15T06:30']],
    ['30 1 * * * America/New_York', '2027-11-07T00:00Z', ['2027-11-07T05:30', '2027-11-08T06:30']],
    ['30 * * * * America/New_York', '2027-11-07T05:00Z', ['2027-11-07T05:30', '2027-11-07T07:30']],
    ['30 * * * * America/New_York', '2027-11-07T06:10Z', ['2027-11-07T07:30']],
    ['0 0 * * * America/Santiago', '2027-09-04T00:00Z', ['2027-09-04T04:00', '2027-09-06T03:00']],
    ['0 0 * * MON Asia/Shanghai', '2027-01-01T00:00Z', ['2027-01-03T16:00']],
    ['cron(0 0 L * ? *)', '2028-02-01T00:00Z', ['2028-02-29T00:00', '2028-03-31T00:00']],
    ['cron(0 0 1W * ? *)', '2027-04-15T00:00Z', ['2027-05-03T00:00', '2027-06-01T00:00']],
    ['cron(0 0 ? * 6L *)', '2027-01-01T00:00Z', ['2027-01-29T00:00', '2027-02-26T00:00']],
    ['0 0 * * MON#1', '2027-01-01T00:00Z', ['2027-01-04T00:00', '2027-02-01T00:00']],
    ['0 0 29 2 *', '2027-01-01T00:00Z', ['2028-02-29T00:00', '2032-02-29T00:00']],
  ])('of %s from %s', (cron, from, times) => {
    expect(preview(cron, from, times.length)).toEqual(times);
  });

  it('end with the last year', () => {
    expect(preview('cron(0 0 1 1 ? 2026-2028)', '2027-06-01T00:00Z', 5)).toEqual(['2028-01-01T00:00']);
  });

  it('of a rate count elapsed time from its start', () => {
    const rate = { expression: 'rate(1 day)', timezone: 'America/New_York', startAt: Date.parse('2027-03-13T12:00Z') };
    expect(nextTimes(rate, 0, 1)).toEqual([rate.startAt]);
    expect(nextTimes(rate, rate.startAt, 2).map(iso)).toEqual(['2027-03-14T12:00', '2027-03-15T12:00']);
  });

  // Each field comes with its own test of a value, so that the expected times owe nothing to the parser.
  const field = (min, max) => {
    const value = fc.integer({ min, max });
    const step = fc.integer({ min: 2, max: Math.min(9, max - min) });
    const term = fc.oneof(
      value.map((a) => ({ text: `${a}`, has: (v) => v === a })),
      step.map((n) => ({ text: `*/${n}`, has: (v) => (v - min) % n === 0 })),
      fc.tuple(value, value, fc.oneof(fc.constant(1), step)).map(([x, y, n]) => {
        const [a, b] = [Math.min(x, y), Math.max(x, y)];
        return { text: `${a}-${b}${n > 1 ? `/${n}` : ''}`, has: (v) => v >= a && v <= b && (v - a) % n === 0 };
      }),
    );
    return fc
      .array(term, { minLength: 1, maxLength: 3 })
      .map((terms) => ({ text: terms.map(({ text }) => text).join(), has: (v) => terms.some(({ has }) => has(v)) }));
  };
  const any = fc.constant({ text: '*', has: () => true });
  const days = fc.oneof(fc.tuple(field(1, 28), any), fc.tuple(any, field(0, 7)), fc.tuple(any, any));

  it('match the original cron, read by another parser', async () => {
    const property = fc.property(
      field(0, 59),
      field(0, 23),
      days,
      field(1, 12),
      (minute, hour, [day, weekday], month) => {
        const cron = [minute, hour, day, month, weekday].map(({ text }) => text).join(' ');
        const from = '2027-01-31T23:30Z';
        expect(preview(cron, from, 12)).toEqual(new Cron(cron, { utcOffset: 0 }).nextRuns(12, new Date(from)).map(iso));
      },
    );
    await fc.assert(property, { seed: 5, numRuns: 200 });
  });

  it.each([
    ['America/New_York', '2027-03-13'],
    ['America/New_York', '2027-11-06'],
    ['Australia/Lord_Howe', '2027-04-02'],
    ['Australia/Lord_Howe', '2027-10-01'],
    ['America/Santiago', '2027-04-03'],
  ])('match a watched clock in %s from %s', async (timeZone, date) => {
    const clock = new Intl.DateTimeFormat('sv', { timeZone, dateStyle: 'short', timeStyle: 'short' });
    const firstShown = new Map();
    for (let minute = 1; minute <= 3 * 1440; minute++) {
      const time = Date.parse(date) + minute * 60_000;
      const shown = clock.format(time);
      if (!firstShown.has(shown)) firstShown.set(shown, { time, wall: new Date(`${shown.replace(' ', 'T')}Z`) });
    }
    const property = fc.property(
      field(0, 59),
      fc.oneof(field(0, 3), field(0, 23)),
      days,
      (minute, hour, [day, weekday]) => {
        const expected = [...firstShown.values()]
          .filter(
            ({ wall }) =>
              minute.has(wall.getUTCMinutes()) && hour.has(wall.getUTCHours()) && day.has(wall.getUTCDate()),
          )
          .filter(({ wall }) => weekday.has(wall.getUTCDay()) || (wall.getUTCDay() === 0 && weekday.has(7)))
          .map(({ time }) => iso(time));
        const times = preview(
          `${minute.text} ${hour.text} ${day.text} * ${weekday.text} ${timeZone}`,
          date,
          expected.length + 1,
        );
        expect(times.filter((time) => time <= iso(Date.parse(date) + 3 * 86_400_000))).toEqual(expected);
      },
    );
    await fc.assert(property, { seed: 5, numRuns: 20 });
  });
});
