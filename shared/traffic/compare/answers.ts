import { isUtf8 } from 'node:buffer';
import { createHash } from 'node:crypto';
import { headerValues } from '../../proxy/message.ts';
import { type Body, firstHeader, type HttpResponse, type Message, REDACTED } from '../calls.ts';
import { asBytes, asText } from '../fields.ts';
import { looksSecret, Redactor } from '../redact.ts';
import { type Path, pathText } from './ignore.ts';
import { type Change, EXACT, fits, parseJson, visitPairs } from './values.ts';

const MOST_CHANGES = 1000;
const SHOWN_CHARACTERS = 200;
const redactor = new Redactor();

/** As reports show it. A side that has no such path is null. */
export interface Difference {
  path: string;
  expected: string | null;
  actual: string | null;
}

function digestOf({ bytes, size, sha256 }: Body): string {
  const digest = bytes ? createHash('sha256').update(bytes).digest('hex') : sha256;
  return `${bytes?.length ?? size} bytes with SHA-256 ${digest}`;
}

/** Browsers store text as UTF-8, whatever it came as. */
function textOf({ headers, body: { bytes } }: Message): string | undefined {
  if (!bytes) return undefined;
  if (isUtf8(bytes)) return new TextDecoder().decode(bytes);
  const charset = /charset="?([\w-]+)/i.exec(firstHeader(headers, 'content-type') ?? '')?.[1];
  try {
    return new TextDecoder(charset, { fatal: true }).decode(bytes);
  } catch {
    return undefined;
  }
}

/** JSON by its structure, other text by its lines, and the rest by its bytes. */
function bodyValues(expected: Message, actual: Message): [unknown, unknown] {
  const [wanted, got] = [expected.body, actual.body];
  if (wanted.bytes ? got.bytes?.equals(wanted.bytes) : !wanted.sha256) return [null, null];
  const [wantedText, gotText] = [textOf(expected), textOf(actual)];
  if (wantedText === undefined || gotText === undefined) {
    const redacted =
      wanted.bytes?.includes(REDACTED) && fits(wanted.bytes.toString('latin1'), got.bytes?.toString('latin1'));
    return redacted ? [null, null] : [digestOf(wanted), digestOf(got)];
  }
  const wantedJson = parseJson(wantedText);
  if (wantedJson !== undefined) {
    const gotJson = parseJson(gotText);
    return gotJson === undefined ? [wantedJson, `not JSON: ${gotText}`] : [wantedJson, gotJson];
  }
  const lines = (text: string): object => ({
    line: Object.fromEntries(text.split('\n').map((line, at) => [at + 1, line])),
  });
  return fits(wantedText, gotText) ? [null, null] : [lines(wantedText), lines(gotText)];
}

function headerValue({ headers }: Message, name: string): string | undefined {
  const values = headerValues(headers, name);
  if (values.length === 0) return undefined;
  return name === 'content-type' ? values[0]?.split(';')[0]?.trim().toLowerCase() : values.join(', ');
}

/** `headers` are compared besides the media type, which is when the recording has one. */
export function compareAnswers(
  expected: HttpResponse,
  actual: HttpResponse,
  headers: string[],
  isIgnored: (path: Path) => boolean,
): Change[] {
  const names = headerValue(expected, 'content-type') ? ['content-type', ...headers] : headers;
  const [wanted, got] = bodyValues(expected, actual);
  const view = (response: HttpResponse, body: unknown): object => ({
    status: response.status,
    header: Object.fromEntries(names.map((name) => [name, headerValue(response, name)])),
    body,
  });
  const changes: Change[] = [];
  visitPairs(view(expected, wanted), view(actual, got), (pair) => {
    if (!fits(pair.expected, pair.actual) && !isIgnored(pair.path)) changes.push({ ...pair, path: [...pair.path] });
    return changes.length < MOST_CHANGES;
  });
  return changes;
}

function shown(value: unknown, path: Path, from: number): string | null {
  if (value === undefined) return null;
  if (path.some((step) => typeof step === 'string' && looksSecret(step))) return REDACTED;
  if (typeof value === 'string' && value.startsWith(EXACT)) return value.slice(1, SHOWN_CHARACTERS);
  if (typeof value === 'object' && value) {
    return Array.isArray(value)
      ? `a list of ${value.length}`
      : `an object with ${Object.keys(value).join(', ').slice(0, SHOWN_CHARACTERS) || 'no fields'}`;
  }
  if (typeof value !== 'string') return String(value);
  const text = safeText(value);
  const start = from < text.length ? from : 0;
  const more = text.length > start + SHOWN_CHARACTERS ? '…' : '';
  return JSON.stringify(`${start > 0 ? '…' : ''}${text.slice(start, start + SHOWN_CHARACTERS)}${more}`);
}

/** Live answers and browsers' files hold secrets, and reports end up in logs. */
export function safeText(text: string): string {
  return asText(redactor.text(asBytes(text)));
}

export function safeCommand(command: string[]): string[] {
  return redactor.redis({ command, reply: '' }).command;
}

/** Long texts are shown from just before where they part. */
export function differenceOf({ path, expected, actual }: Change): Difference {
  let same = 0;
  if (typeof expected === 'string' && typeof actual === 'string') {
    while (same < expected.length && expected[same] === actual[same]) same++;
  }
  const from = same > SHOWN_CHARACTERS / 2 ? same - 20 : 0;
  return { path: pathText(path), expected: shown(expected, path, from), actual: shown(actual, path, from) };
}
