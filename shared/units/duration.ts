import type * as z from 'zod';
import { Invalid, plain, scalar, within } from './scalar.ts';

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

const UNITS: [RegExp, number][] = [
  [/^(us|μs|microseconds?)$/, 0.001],
  [/^(ms|msecs?|millis|milliseconds?|毫秒)$/, 1],
  [/^(s|secs?|seconds?|秒钟?)$/, SECOND],
  [/^(m|mins?|minutes?|分钟?)$/, MINUTE],
  [/^(h|hrs?|hours?|小时)$/, HOUR],
  [/^(d|days?|天)$/, DAY],
  [/^(w|weeks?|周)$/, 7 * DAY],
];
const EXAMPLE = 'a duration such as 250ms, 30s, 5m or 1h30m';
// Years and months have no fixed length, so the ISO form stops at weeks.
const ISO = /^p((?:[\d.]+[wd])*)(?:t((?:[\d.]+[hms])+))?$/;

/** Milliseconds, from `5m`, `5 min`, `1h 30m` or `PT5M`. Throws `Invalid`. */
export function parseDuration(typed: string): number {
  const text = plain(typed).toLowerCase();
  const malformed = (): Invalid => new Invalid('not a duration', `Write ${EXAMPLE}.`);
  if (text.length > 64) throw malformed();
  if (/^\d+(\.\d+)?$/.test(text)) {
    throw new Invalid('a duration needs a unit', `Write ${text}ms, ${text}s or ${text}m, whichever you mean.`);
  }
  const iso = ISO.exec(text);
  const terms = iso ? `${iso[1]}${iso[2] ?? ''}` : text;
  let total = 0;
  const rest = terms.replace(/(\d+(?:\.\d+)?|\.\d+)\s*(\p{L}+)\s*/guy, (_, amount: string, name: string) => {
    const unit = UNITS.find(([names]) => names.test(name));
    if (!unit) throw malformed();
    total += Number(amount) * unit[1];
    return '';
  });
  if (rest !== '' || terms === '') throw malformed();
  return Math.round(total * 1000) / 1000;
}

/** Exact, and in a form that `parseDuration` reads back: `1h30m`, `1.5s`, `250ms`. */
export function formatDuration(ms: number): string {
  if (ms < 0) return `-${formatDuration(-ms)}`;
  if (ms < SECOND) return ms === 0 ? '0s' : `${Number(ms.toFixed(3))}ms`;
  const whole = Math.round(ms);
  const parts: [number, string][] = [
    [Math.floor(whole / DAY), 'd'],
    [Math.floor((whole % DAY) / HOUR), 'h'],
    [Math.floor((whole % HOUR) / MINUTE), 'm'],
    [(whole % MINUTE) / SECOND, 's'],
  ];
  return parts.map(([amount, unit]) => (amount > 0 ? `${amount}${unit}` : '')).join('');
}

export function durationBetween(minMs: number, maxMs: number): z.ZodType<number> {
  return scalar(EXAMPLE, (text) => within(parseDuration(text), minMs, maxMs, formatDuration), { type: 'string' });
}

export const duration = durationBetween(0, 3650 * DAY);
