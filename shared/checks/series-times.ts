import { DateTime } from 'luxon';

const CLOCK = String.raw`(?:(?:T|,? +)(\d{1,2})[:.](\d\d)(?:[:.](\d\d)(?:[.,](\d+))?)? *([ap]m)? *(Z|UTC|GMT|(?:UTC|GMT)?[+-]\d\d?(?::?\d\d)?)?(?: UTC)?)?`;
const NUMERIC = new RegExp(String.raw`^(\d{1,4})[-/.年] ?(\d{1,2})[-/.月] ?(\d{1,4})日?${CLOCK}$`, 'i');
const NAMED = new RegExp(
  String.raw`^(?:[a-z]{3,9},? )??(?:(\d{1,2})[- ]([a-z]{3})[a-z]*|([a-z]{3})[a-z]*\.? (\d{1,2})),?[- ](\d{4}|\d\d)${CLOCK}$`,
  'i',
);
/** Seconds or milliseconds since 1970, from 2001 on. */
const EPOCH = /^(\d{10}|\d{13})(\.\d+)?$/;
const MONTHS = ['jan', 'feb', 'mar', 'apr', 'may', 'jun', 'jul', 'aug', 'sep', 'oct', 'nov', 'dec'];

export type DateOrder = 'day-first' | 'month-first';

export function looksLikeTime(text: string): boolean {
  return NUMERIC.test(text) || EPOCH.test(text) || NAMED.test(text);
}

/** Whether a date such as 01/02/2027 needs an order to be read. */
export function needsOrder(text: string): boolean {
  return (NUMERIC.exec(text)?.[1]?.length ?? 4) < 4;
}

/** Epoch milliseconds, or NaN. A time with no offset is in UTC. */
export function readTime(text: string, order: DateOrder): number {
  const epoch = EPOCH.exec(text);
  if (epoch) return Math.round(Number(text) * (epoch[1]?.length === 10 ? 1000 : 1));
  const numeric = NUMERIC.exec(text);
  if (numeric) {
    const [a, b, c] = numeric.slice(1, 4).map(Number) as [number, number, number];
    if (!needsOrder(text)) return moment(a, b, c, numeric.slice(4));
    return order === 'day-first' ? moment(c, b, a, numeric.slice(4)) : moment(c, a, b, numeric.slice(4));
  }
  const named = NAMED.exec(text);
  if (!named) return NaN;
  const month = MONTHS.indexOf((named[2] ?? named[3] ?? '').toLowerCase()) + 1;
  return moment(Number(named[5]), month, Number(named[1] ?? named[4]), named.slice(6));
}

function moment(year: number, month: number, day: number, clock: (string | undefined)[]): number {
  const [hours = '0', minute = '0', second = '0', fraction = '0', half, offset = ''] = clock;
  const hour = half ? (Number(hours) % 12) + (/p/i.test(half) ? 12 : 0) : Number(hours);
  const zone = `UTC${offset.replace(/^(Z|UTC|GMT)/i, '').replace(/(\d\d)(\d\d)$/, '$1:$2')}`;
  const parts = { year: year < 100 ? 2000 + year : year, month, day, hour, minute: +minute, second: +second };
  return DateTime.fromObject(parts, { zone }).toMillis() + Math.round(Number(`0.${fraction}`) * 1000);
}
