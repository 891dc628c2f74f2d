import { body, method } from '../faults/http/arguments.ts';
import { FRAMING_HEADERS, HEADER_NAME } from '../proxy/message.ts';
import { PEM_CERTIFICATE, type RequestSpec, SECRET_PARAMETER } from '../traffic/experiment/request-spec.ts';
import { looksSecret } from '../traffic/redact.ts';
import { Invalid, matching, scalar } from '../units/index.ts';
import type { Entry } from './document/entry.ts';
import { defined, type Fields, namedValues, value, values } from './document/shape.ts';

const MAX_HEADER_COUNT = 20;
const MAX_HEADER_LENGTH = 1024;
const CA_EXAMPLE = 'PEM text, a Parameter Store name under /squall/replay/, or an absolute path on the host';

export const secretParameter = matching(SECRET_PARAMETER, 'a Parameter Store name under /squall/replay/');

const statuses = scalar('a status such as 200 or 2xx', (typed) => {
  const text = typed.trim().toLowerCase();
  if (!/^[2-5](\d\d|xx)$/.test(text))
    throw new Invalid('not an HTTP status', 'Write one such as 200 or 2xx, or a list such as [200, 204].');
  return text.endsWith('xx')
    ? Array.from({ length: 100 }, (_, index) => Number(text[0]) * 100 + index)
    : [Number(text)];
});

const headerValue = scalar('a header value such as application/json', (typed) => {
  if (typed.length > MAX_HEADER_LENGTH) throw new Invalid(`longer than ${MAX_HEADER_LENGTH} characters`, 'Shorten it.');
  if (/\p{Cc}/u.test(typed.trim())) throw new Invalid('the value has a control character', 'Keep it to one line.');
  return typed.trim();
});

const certificateAuthority = scalar(
  CA_EXAMPLE,
  (typed) => {
    const text = typed.trim();
    if (text.includes('PRIVATE KEY')) {
      throw new Invalid('the text contains a private key', "Give only the CA's certificate, and replace that key.");
    }
    // A mistyped parameter name must not be read as a file path.
    const isPath = /^\/(?!squall\/)\P{Cc}{1,1000}$/u.test(text);
    if (isPath || SECRET_PARAMETER.test(text) || PEM_CERTIFICATE.test(text)) return text;
    throw new Invalid('not a CA certificate or the location of one', `Write ${CA_EXAMPLE}.`);
  },
  { type: 'string' },
);

/** The keys that HTTP guards and generated requests share. */
export const requestShape = {
  method: value(method, 'The HTTP method; default GET'),
  headers: namedValues(headerValue, 'Request headers, by name'),
  body: value(body, 'The request body, as text'),
  secrets: namedValues(secretParameter, 'For each secret header, the Parameter Store name of its value'),
  ca: value(certificateAuthority, `The CA to trust: ${CA_EXAMPLE}`),
  status: values(statuses, 'The expected statuses'),
};

function checkHeaderNames(entry: Entry): void {
  const seenNames = new Set<string>();
  for (const key of ['headers', 'secrets']) {
    const pairs = entry.at(key).isMap ? entry.at(key).pairs() : [];
    for (const [name, child] of pairs) {
      const lowerName = name.toLowerCase();
      if (!HEADER_NAME.test(name)) child.failKey('not a header name', 'Use letters, digits and hyphens.');
      else if (FRAMING_HEADERS.includes(lowerName)) child.failKey(`Squall sets the header ${name}`, 'Remove it.');
      else if (seenNames.has(lowerName)) child.failKey(`the header ${name} is set twice`, 'Keep one of the two.');
      else if (seenNames.size === MAX_HEADER_COUNT) {
        child.failKey(`the request has more than ${MAX_HEADER_COUNT} headers`, 'Remove some.');
      } else if (key === 'headers' && looksSecret(name)) {
        const remedy = 'Store the value in Parameter Store, and name the parameter under "secrets".';
        entry.at(key).warn(`every viewer of the template can read the header ${name}`, remedy);
      }
      seenNames.add(lowerName);
    }
  }
}

function normalizeNames(headers: Record<string, string>): Record<string, string> | undefined {
  const pairs = Object.entries(headers).map(([name, text]) => [name.toLowerCase(), text]);
  return pairs.length > 0 ? Object.fromEntries(pairs) : undefined;
}

export function readRequest(
  entry: Entry,
  url: string | undefined,
  fields: Fields<typeof requestShape>,
): RequestSpec | undefined {
  checkHeaderNames(entry);
  if (entry.has('status') && entry.at('status').items().length === 0)
    entry.at('status').fail('the list is empty', 'Name a status, or remove the key.');
  if (fields.body !== undefined && (!entry.has('method') || fields.method === 'GET' || fields.method === 'HEAD'))
    entry.at('body').failKey(`a ${fields.method ?? 'GET'} request has no body`, 'Add method: POST, or remove "body".');
  if (fields.ca && url?.startsWith('http:'))
    entry.at('ca').failKey('an http:// URL uses no certificate', 'Use https://, or remove "ca".');
  if (!url) return undefined;
  return defined({
    url,
    method: fields.method,
    headers: normalizeNames(fields.headers),
    body: fields.body,
    ca: fields.ca,
    secrets: normalizeNames(fields.secrets),
    statuses: entry.has('status') ? [...new Set(fields.status.flat())] : undefined,
  });
}
