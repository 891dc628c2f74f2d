import { type Answer, decode, encode, RECURSION_AVAILABLE, RECURSION_DESIRED } from 'dns-packet';

export interface DnsRule {
  /** In lower case, with no final dot. `*` stands for any text. */
  domains: string[];
  /** With `addresses` there is no error. */
  error?: 'servfail' | 'nxdomain' | 'refused' | 'timeout';
  addresses?: string[];
}

const CODES = { servfail: 2, nxdomain: 3, refused: 5, timeout: 0 };

export function domainMatches(pattern: string, name: string): boolean {
  const [head = '', ...rest] = pattern.split('*');
  const tail = rest.pop();
  if (tail === undefined) return name === pattern;
  let at = head.length;
  for (const part of rest) {
    const found = name.indexOf(part, at);
    if (found < 0) return false;
    at = found + part.length;
  }
  return name.startsWith(head) && name.endsWith(tail) && at <= name.length - tail.length;
}

/** `pass` for what the real server should answer, which includes whatever cannot be read. */
export function answerTo(query: Buffer, { domains, error, addresses = [] }: DnsRule): Buffer | 'pass' | 'silence' {
  try {
    const { id, flags = 0, questions = [] } = decode(query);
    const [question] = questions;
    if (!question || !domains.some((pattern) => domainMatches(pattern, question.name.toLowerCase()))) return 'pass';
    if (error === 'timeout') return 'silence';
    const { name, type } = question;
    if (!error && type !== 'A' && type !== 'AAAA') return 'pass';
    // No cache may keep a wrong address beyond the fault.
    const answers = addresses
      .filter((address) => address.includes(':') === (type === 'AAAA'))
      .map((data) => ({ type, name, ttl: 0, data }) as Answer);
    const code = error ? CODES[error] : 0;
    return encode({
      type: 'response',
      id,
      flags: RECURSION_AVAILABLE | (flags & RECURSION_DESIRED) | code,
      questions,
      answers,
    });
  } catch {
    return 'pass';
  }
}
