import type * as z from 'zod';
import { Invalid, plain, scalar, within } from './scalar.ts';

const DECIMAL = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i;

/** Throws `Invalid`. A comma is refused because it may mark thousands or decimals. */
export function parseNumber(typed: string, example = 'a number such as 500 or 0.01'): number {
  const text = plain(typed);
  if (DECIMAL.test(text) && Number.isFinite(Number(text))) return Number(text);
  if (/^[+-]?\d[\d.]*,[\d,.]+$/.test(text)) {
    throw new Invalid('a comma in a number is ambiguous', 'Use a point for decimals and no thousands separator.');
  }
  throw new Invalid('not a number', `Write ${example}.`);
}

/** A whole number. */
export function count(min: number, max: number): z.ZodType<number> {
  const example = `a whole number from ${min} to ${max}`;
  return scalar(example, (text) => {
    const value = parseNumber(text, example);
    if (!Number.isInteger(value)) throw new Invalid('not a whole number', `Write ${example}.`);
    return within(value, min, max);
  });
}

export const port = count(1, 65535);

/** `90%` or `90`. A bare fraction is refused: `0.5` may mean half, or half of one percent. */
export function parsePercent(typed: string): number {
  const text = plain(typed);
  const value = parseNumber(text.replace(/\s?%$/, ''), 'a percentage such as 30%');
  if (!text.endsWith('%') && value !== 0 && Math.abs(value) < 1) {
    const scaled = Number((value * 100).toPrecision(12));
    throw new Invalid('a fraction without % is ambiguous', `Write ${scaled}% or ${value}%, whichever you mean.`);
  }
  return value;
}

export function percentBetween(min: number, max: number): z.ZodType<number> {
  return scalar('a percentage such as 30%', (text) => within(parsePercent(text), min, max, (value) => `${value}%`));
}

export const percent = percentBetween(0, 100);

const SIZE_EXAMPLE = 'a size such as 512MiB or 2GB';

/** Bytes. `KB` and `MB` are powers of 1000; `KiB`, `Mi` and a bare `K` or `M`, as in dd and stress-ng, of 1024. */
export function parseSize(typed: string): number {
  const text = plain(typed).toLowerCase();
  if (/^\d+$/.test(text)) throw new Invalid('a size needs a unit', `Write ${text}B, ${text}MiB or ${text}GiB.`);
  const [, amount, prefix, suffix] = /^(\d+(?:\.\d+)?)\s*(?:([kmgt])(ib|i|b)?|b|bytes?)$/.exec(text) ?? [];
  if (!amount) throw new Invalid('not a size', `Write ${SIZE_EXAMPLE}.`);
  const power = prefix ? 'kmgt'.indexOf(prefix) + 1 : 0;
  return Math.round(Number(amount) * (suffix === 'b' ? 1000 : 1024) ** power);
}

export function formatSize(bytes: number): string {
  const power = Math.min(4, Math.max(0, Math.floor(Math.log2(bytes) / 10)));
  return `${Number((bytes / 1024 ** power).toFixed(2))}${['B', 'KiB', 'MiB', 'GiB', 'TiB'][power]}`;
}

export function sizeBetween(minBytes: number, maxBytes: number): z.ZodType<number> {
  return scalar(SIZE_EXAMPLE, (text) => within(parseSize(text), minBytes, maxBytes, formatSize), { type: 'string' });
}

export const size = sizeBetween(0, Number.MAX_SAFE_INTEGER);
