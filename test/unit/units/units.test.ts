import * as fc from 'fast-check';
import { expect, it } from 'vitest';
import {
  choice,
  duration,
  flag,
  formatDuration,
  listOf,
  parseDuration,
  percent,
  port,
  size,
} from '../../../shared/units/index.ts';

it.each([
  [duration, '1h30m', 5_400_000],
  [duration, '1.5 Seconds', 1500],
  [duration, 'P1DT2H', 93_600_000],
  [duration, '５ｍ', 300_000],
  [size, '2GB', 2e9],
  [size, '512Mi', 512 * 2 ** 20],
  [size, '1 k', 1024],
  [percent, '0.5%', 0.5],
  [percent, 90, 90],
  [flag, 'Off', false],
  [listOf(port), '80', [80]],
  [choice(['one-zone']), 'ONE_ZONE', 'one-zone'],
])('reads case %#', (schema, typed, value) => {
  expect(schema.parse(typed)).toEqual(value);
});

it.each([
  ...[30, '-5m', '5m30', 'P1M', 'P', '1 month', '1,5s', '', null, ['5m']].map((typed) => [duration, typed]),
  ...['512', '1.5', 'lots'].map((typed) => [size, typed]),
  ...['0.5', '101%', '-1%', '%'].map((typed) => [percent, typed]),
  ...['0', '65536', '80.5', '0x50', ''].map((typed) => [port, typed]),
])('refuses case %# with a remedy', (schema, typed) => {
  expect(schema.safeParse(typed).error?.issues).toMatchObject([{ params: { remedy: expect.any(String) } }]);
});

it('reads back every duration that it writes', async () => {
  await fc.assert(
    fc.property(fc.nat(), (ms) => parseDuration(formatDuration(ms)) === ms),
    { seed: 1 },
  );
});
