import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { readSeriesCsv } from '../../../shared/checks/series-csv.ts';
import { Invalid } from '../../../shared/units/scalar.ts';
import { MIN, metric } from './world.ts';

const AT = Date.UTC(2027, 0, 31, 15);
const read = (text, more) => readSeriesCsv(text, metric('m', more));

test.each([
  ['clean', 'timestamp,value\n2027-01-31T15:00:00Z,1.5\n2027-01-31T15:05:00Z,1200\n'],
  ['no heading, newest first', '2027-01-31 15:05:00,1200\r\n2027-01-31 15:00:00,1.5'],
  ['a German spreadsheet', 'sep=;\nZeit;Wert\n31.01.2027 15:00;1,5\n31.01.2027 15:05;1.200,0\n;\n'],
  ['an American one', 'Latency\n\nTime,Value\n1/31/27 3:00 PM,1.5\n1/31/27 3:05 PM,"1,200"\n'],
  [
    "CloudWatch's console",
    'Id,m1\nStatusCode,Complete\nLabel,p99\n2027/01/31 15:00:00,1.5\n2027/01/31 15:05:00,1.2e3\n',
  ],
  ['offsets and more columns', 'n\tvalue\ttimestamp\n1\t1.5\t2027-01-31T23:00+08:00\n2\t1200\t2027-01-31 10:05-0500'],
  ['units and a footer', 'timestamp,value\nUTC,ms\n2027-01-31 15:00,1.5\n2027-01-31 15:05,1200\nTotal,1201.5'],
  ['epochs', `${AT / 1000},1.5\n${AT + 5 * MIN},1200`],
  ['month names', '31 Jan 2027 15:00,1.5\n"January 31, 2027 15:05",1200'],
  ['an empty value', '2027-01-31 15:00,1.5\n2027-01-31 15:05,1200\n2027-01-31 15:10,\n2027-01-31 15:15,NaN'],
])('reads %s', (_name, text) => {
  const { points, metric: found } = read(text);
  expect([found.periodMs, ...points.flat()]).toEqual([5 * MIN, AT, 1.5, AT + 5 * MIN, 1200]);
});

test.each([
  ['01/02/2027 15:00,1\n01/02/2027 15:05,2', /line 1.*the day or the month/],
  ['2027-01-31 15:00;1,200\n2027-01-31 15:05;1,300', /line 1.*ambiguous/],
  ['timestamp,value\n2027-01-31 15:00,1,5\n2027-01-31 15:05,2,5', /line 2.*more fields/],
  ['2027-01-31 15:00,1\n2027-02-31 15:05,2', /line 2.*not a time/],
  ['2027-01-31 15:00,1\n2027-01-31 15:05,fast', /line 2: "fast": not a number/],
  ['time,a,b\n2027-01-31 15:00,1,2\n2027-01-31 15:05,1,2', /several columns/],
  ['2027-01-31 15:00,1\n2027-01-31 15:00,2\n2027-01-31 15:05,1', /line 2.*several values/],
  ['2027-01-31 15:00,1\n2027-01-31 15:01,1\n2207-01-31 15:02,1', /more than 1000000 periods/],
  ['timestamp,value\n46400.125,1200.5\n46400.25,1300', /line 2.*day number/],
  ['', /no line has both/],
])('refuses %j', (text, message) => {
  expect(() => read(text)).toThrow(message);
});

test('fills the gaps of a count that is written only when non-zero', () => {
  const text = [0, 1, 4, 9].map((minute) => `${AT + minute * MIN},2`).join('\n');
  expect(read(text, { missing: 'zero' }).points.map(([, value]) => value)).toEqual([2, 2, 0, 0, 2, 0, 0, 0, 0, 2]);
});

test('any text gives finite points in order, or a reason', async () => {
  const piece = fc.constantFrom(
    '2027-01-31 15:00',
    '2027-01-31 15:05',
    '1/2/27',
    ',',
    ',',
    ';',
    '\n',
    '"',
    '1.5',
    'value',
  );
  const property = fc.property(fc.array(piece, { maxLength: 20, size: 'max' }), (pieces) => {
    try {
      const { points } = read(pieces.join(''));
      return points.every(([at, value], n) => Number.isFinite(at + value) && (n === 0 || at > points[n - 1][0]));
    } catch (error) {
      return error instanceof Invalid;
    }
  });
  await fc.assert(property, { seed: 2, numRuns: 500 });
});
