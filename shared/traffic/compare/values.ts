import { REDACTED } from '../calls.ts';
import type { Path } from './ignore.ts';

/** A side that has no such path is undefined. */
export interface Change {
  path: Path;
  expected: unknown;
  actual: unknown;
}

const MOST_DEPTH = 500;
const LONG_NUMBER = /("[^"\\]*(?:\\[\s\S][^"\\]*)*")|-?\d[\d.eE+-]*/g;
/** Marks a number that is too long for a double, which would take two ids or amounts for one. */
export const EXACT = '\0';
const MAY_BE_LONG = /\d[\d.]{15}/;
/** A fraction of up to 17 digits is a double, however its printer rounds it. */
const DOUBLE_DIGITS = 17;

function exactNumber(text: string): string {
  const [, whole, fraction = ''] = /^-?(\d+)(?:\.(\d+))?$/.exec(text) ?? [];
  if (!whole) return text;
  const kept = fraction.replace(/(?<!0)0+$/, '');
  if (whole.length < 16 && (whole + kept).replace(/^0+/, '').length <= DOUBLE_DIGITS) return text;
  return JSON.stringify(`${EXACT}${text[0] === '-' ? '-' : ''}${whole}${kept && `.${kept}`}`);
}

/** Undefined when the text is not JSON. */
export function parseJson(text: string): unknown {
  try {
    const value = JSON.parse(text);
    if (!MAY_BE_LONG.test(text)) return value;
    return JSON.parse(text.replace(LONG_NUMBER, (all, string) => (string ? all : exactNumber(all))));
  } catch {
    return undefined;
  }
}

/** What was redacted stands for anything but `null`, `true` and `false`, which are never redacted. */
export function fits(expected: unknown, actual: unknown): boolean {
  if (expected === actual) return true;
  if (typeof expected !== 'string' || actual === undefined || !expected.includes(REDACTED)) return false;
  if (expected === REDACTED) return actual !== null && typeof actual !== 'boolean';
  // Redaction puts quotes where a number or an object may have stood, as in a page's inline JSON.
  const [first = '', ...rest] = expected.replaceAll(`"${REDACTED}"`, REDACTED).split(REDACTED);
  const last = rest.pop() ?? '';
  if (typeof actual !== 'string' || !actual.startsWith(first) || !actual.endsWith(last)) return false;
  let at = first.length;
  for (const part of rest) {
    const found = actual.indexOf(part, at);
    if (found < 0) return false;
    at = found + part.length;
  }
  return at <= actual.length - last.length;
}

const isNested = (value: unknown): value is Record<string, unknown> => typeof value === 'object' && value !== null;
const own = (value: object, key: string | number): unknown =>
  Object.hasOwn(value, key) ? value[key as keyof object] : undefined;

/**
 * Gives each pair of leaves, and each place where the two have different shapes, until `visit` returns false. Order counts
 * in lists, and not in objects. `path` is reused, so `visit` copies one that it keeps.
 */
export function visitPairs(
  expected: unknown,
  actual: unknown,
  visit: (pair: Change) => unknown,
  path: Path = [],
): boolean {
  const alike = isNested(expected) && isNested(actual) && Array.isArray(expected) === Array.isArray(actual);
  if (!alike || path.length > MOST_DEPTH) return visit({ path, expected, actual }) !== false;
  const keys = Array.isArray(expected)
    ? Array(Math.max(expected.length, actual.length as number)).keys()
    : [...Object.keys(expected), ...Object.keys(actual).filter((key) => !Object.hasOwn(expected, key))];
  for (const key of keys) {
    path.push(key);
    if (!visitPairs(own(expected, key), own(actual, key), visit, path)) return false;
    path.pop();
  }
  return true;
}
