import { expect, it } from 'vitest';
import { blackoutDuring, describeBlackout } from '../../../shared/schedule/blackout.ts';

const blackouts = {
  office: { kind: 'weekly', days: [1, 2, 3, 4, 5], fromMinute: 600, toMinute: 720, timezone: 'America/New_York' },
  night: { kind: 'weekly', days: [7], fromMinute: 1320, toMinute: 360, timezone: 'Asia/Shanghai' },
  repeated: { kind: 'weekly', days: [7], fromMinute: 60, toMinute: 75, timezone: 'America/New_York' },
  holiday: { kind: 'dates', from: '2027-12-24', to: '2027-12-26', timezone: 'Asia/Shanghai' },
  calendar: { kind: 'calendar', name: 'freeze' },
};

it.each([
  ['office', '2027-03-12T14:30Z', 30, false],
  ['office', '2027-03-12T14:30Z', 31, true],
  ['office', '2027-03-12T17:00Z', 0, false],
  ['office', '2027-03-13T15:30Z', 30, false],
  ['office', '2027-03-15T14:00Z', 0, true],
  ['night', '2027-01-03T21:59Z', 0, true],
  ['night', '2027-01-03T22:00Z', 60, false],
  ['night', '2027-01-02T21:00Z', 0, false],
  ['repeated', '2027-11-07T05:20Z', 40, false],
  ['repeated', '2027-11-07T05:50Z', 30, true],
  ['holiday', '2027-12-23T15:00Z', 60, false],
  ['holiday', '2027-12-26T15:59Z', 0, true],
  ['holiday', '2027-12-26T16:00Z', 60, false],
  ['calendar', '2027-01-01T00:00Z', 60, false],
])('%s, from %s for %d minutes: %s', (name, from, minutes, reached) => {
  const found = blackoutDuring([blackouts[name]], Date.parse(from), Date.parse(from) + minutes * 60_000);
  expect(found).toBe(reached ? blackouts[name] : undefined);
});

it('says a blackout in words', () => {
  expect([blackouts.office, blackouts.night, blackouts.holiday].map(describeBlackout)).toEqual([
    'Mon-Fri 10:00-12:00 (America/New_York)',
    'Sun 22:00-06:00 the next day (Asia/Shanghai)',
    '2027-12-24 to 2027-12-26 (Asia/Shanghai)',
  ]);
});
