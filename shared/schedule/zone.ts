import { nearest } from '../units/nearest.ts';
import { Invalid, plain, scalar } from '../units/scalar.ts';

let listed: string[] | undefined;

/** An IANA zone name in its proper case. Abbreviations are refused: CST is both Chicago and Shanghai. */
export function parseZone(typed: string): string {
  const name = plain(typed);
  if (/^((etc\/)?(utc|gmt)|z)$/i.test(name)) return 'UTC';
  listed ??= Intl.supportedValuesOf('timeZone');
  const zone =
    listed.find((one) => one.length === name.length && one.toLowerCase() === name.toLowerCase()) ?? otherName(name);
  if (zone) return zone;
  const match = nearest(name, listed) ?? listed.find((one) => one.toLowerCase().endsWith(`/${name.toLowerCase()}`));
  const remedy = match
    ? `Did you mean "${match}"?`
    : 'Write an IANA name such as Asia/Shanghai or America/New_York, or UTC.';
  throw new Invalid(`"${name}" is not a time zone`, remedy);
}

/** The list has one name a zone. A formatter knows the others, such as US/Eastern, but is slow to load. */
function otherName(name: string): string | undefined {
  if (!name.includes('/')) return undefined;
  try {
    const { timeZone } = new Intl.DateTimeFormat('en', { timeZone: name }).resolvedOptions();
    return /^[A-Z][a-z]+(\/[A-Z][a-z]+)+$/.test(name) && !name.startsWith('Us/') ? name : timeZone;
  } catch {
    return undefined;
  }
}

export const zone = scalar('a time zone such as Asia/Shanghai', parseZone, { type: 'string' });
