import { randomBytes } from 'node:crypto';
import { FRAMING_HEADERS, type RawHeaders, withoutHeaders } from '../../proxy/message.ts';
import { encoded } from '../bodies.ts';
import { firstHeader, type HttpRequest, headerPairs, REDACTED, splitTarget, TRACEPARENT, traceOf } from '../calls.ts';
import { isWriteMethod } from '../experiment/request-spec.ts';
import { asBytes, editBytes, editFields, type Syntax } from '../fields.ts';
import { foldName, looksSecret } from '../redact.ts';
import { atOnce } from '../slices.ts';

/** Shorter ones would be found in every text. */
const [SHORTEST_SECRET, SHORTEST_SECRET_PART] = [4, 8];
const OF_THE_CONNECTION = [
  ...FRAMING_HEADERS,
  'host',
  'keep-alive',
  'proxy-connection',
  'te',
  'trailer',
  'http2-settings',
];

const WRITTEN: Record<Syntax, (value: string) => string> = {
  json: (value) => JSON.stringify(value),
  'nested-json': (value) => JSON.stringify(JSON.stringify(value).slice(1, -1)).slice(1, -1),
  query: encodeURIComponent,
  'nested-query': (value) => encodeURIComponent(encodeURIComponent(value)),
  'json-in-query': (value) => encodeURIComponent(JSON.stringify(value).slice(1, -1)),
  markup: (value) => value.replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`),
  part: (value) => value,
};

export interface Supplies {
  /** Set on every request. */
  headers: RawHeaders;
  /** By name. Each takes the place of the header, parameter or field in the requests that had it. */
  secrets: Record<string, string>;
}

export interface Outgoing {
  method: string;
  target: string;
  headers: RawHeaders;
  body: Buffer;
  /** The names that were redacted and not supplied. */
  missing: string[];
}

export function isWrite({ method, headers, target }: HttpRequest, supplied: RawHeaders = []): boolean {
  const named = [...headerPairs(headers), ...headerPairs(supplied), ...new URLSearchParams(splitTarget(target)[1])];
  return isWriteMethod(method, named);
}

export function outgoingOf(request: HttpRequest, supplies: Supplies): Outgoing {
  const secrets = new Map(Object.entries(supplies.secrets).map(([name, value]) => [foldName(asBytes(name)), value]));
  const missing: string[] = [];
  const fill = (text: string): string =>
    atOnce(
      editFields(text, (name, syntax) => {
        const value = secrets.get(foldName(name));
        return value === undefined ? undefined : asBytes(WRITTEN[syntax](value));
      }),
    );
  const replaced = headerPairs(supplies.headers).map(([name]) => name.toLowerCase());
  const headers = headerPairs(withoutHeaders(request.headers, [...OF_THE_CONNECTION, ...replaced])).flatMap(
    ([name, value]) => {
      const secret = secrets.get(foldName(name));
      if (secret !== undefined) return [name, asBytes(secret)];
      if (value !== REDACTED) return [name, value];
      missing.push(name.toLowerCase());
      return [];
    },
  );
  const { bytes } = request.body;
  const filled = secrets.size > 0 && bytes ? editBytes(bytes, fill) : bytes;
  const target = secrets.size > 0 ? fill(request.target) : request.target;
  for (const text of [target, filled?.includes(REDACTED) ? filled.toString('latin1') : '']) {
    for (const [, name = ''] of text.matchAll(/([\w.-]{1,100})(?:=|"\s?:\s?")\[REDACTED\]/g)) missing.push(name);
  }
  return {
    method: request.method,
    // Some servers refuse brackets in a query.
    target: target.replaceAll(REDACTED, encodeURIComponent(REDACTED)),
    headers: [...headers, ...supplies.headers],
    body: encoded({ ...request.body, bytes: filled }, request.headers),
    missing,
  };
}

/** Takes the supplied secrets out of a text, since a service may quote one, as in "no such key: 4f2a". */
export function withoutSupplies({ headers = [], secrets = {} }: Partial<Supplies>): (text: string) => string {
  const inHeaders = headerPairs(headers).flatMap(([name, value]) => (looksSecret(name) ? value : []));
  // `Bearer 4f2a` and `sid=4f2a; theme=dark` are quoted in part.
  const parts = [...Object.values(secrets), ...inHeaders].flatMap((value) => [
    value,
    encodeURIComponent(Buffer.from(value).toString()),
    ...value.split(/[\s;=]+/).filter((part) => part.length >= SHORTEST_SECRET_PART),
  ]);
  const hidden = parts.filter((part) => part.length >= SHORTEST_SECRET);
  return (text) => hidden.reduce((rest, part) => rest.replaceAll(part, REDACTED), text);
}

/** Gives the request a trace of its own, by which the mocks know its calls from those of its copies. */
export function retraced(
  outgoing: Outgoing,
  traceHeader: string,
): { outgoing: Outgoing; recorded?: string; trace?: string } {
  const recorded = traceOf(outgoing.headers, traceHeader);
  if (!recorded) return { outgoing };
  const digits = randomBytes(16).toString('hex');
  const trace = traceHeader === TRACEPARENT ? digits : digits.replace(/(.{8})(.{4}).(.{3}).(.{3})/, '$1-$2-4$3-8$4-');
  const value = firstHeader(outgoing.headers, traceHeader)?.replace(recorded, trace) ?? trace;
  const headers = [...withoutHeaders(outgoing.headers, [traceHeader]), traceHeader, value];
  return { outgoing: { ...outgoing, headers }, recorded, trace };
}
