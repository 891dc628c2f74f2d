import { unescape as unescapeQuery } from 'node:querystring';
import { replacing, type Sliced } from './slices.ts';

/** How a field's value is written where it stands. */
export type Syntax = 'json' | 'nested-json' | 'query' | 'nested-query' | 'json-in-query' | 'markup' | 'part';

/** Gives the text that takes the value's place, or undefined to leave it. */
export type FieldEditor = (name: string, syntax: Syntax) => string | undefined;

/** One that is cut short ends with the text, so that it is not tried again from each quote inside it. */
const JSON_STRING = /"[^"\\]*(?:\\[\s\S][^"\\]*)*(?:"|\\?$)/y;
const JSON_NESTING = new RegExp(`${JSON_STRING.source}|[[\\]{}]`, 'g');

export function sticky(pattern: RegExp): (text: string, from: number) => number {
  return (text, from) => {
    pattern.lastIndex = from;
    return pattern.test(text) ? pattern.lastIndex : from;
  };
}

const scalarEnd = sticky(new RegExp(`${JSON_STRING.source}|-?\\d[\\d.eE+-]*`, 'y'));

/** `true`, `false` and `null` hide nothing, and count as empty. */
function jsonValueEnd(text: string, from: number): number {
  if (text[from] !== '{' && text[from] !== '[') return scalarEnd(text, from);
  JSON_NESTING.lastIndex = from;
  for (let depth = 0, token = JSON_NESTING.exec(text); token; token = JSON_NESTING.exec(text)) {
    if (token[0] === '{' || token[0] === '[') depth++;
    else if (token[0].length === 1 && --depth === 0) return JSON_NESTING.lastIndex;
  }
  return text.length;
}

function partEnd(text: string, from: number): number {
  const boundary = /^--[^\r\n]{1,70}/m.exec(text)?.[0] ?? '--';
  const end = text.indexOf(`\r\n${boundary}`, from);
  return end < 0 ? text.length : end;
}

/** Browsers leave an apostrophe as it is, so only one that could close a quotation ends the value. */
const queryValueEnd = sticky(/(?:[^&#\s"'<>\\]+|\\\/|'(?![\s>,;)/"\\]))*/y);
const attributeEnd = sticky(/(?<=")[^"]*|[^'"]*/y);

/** A text that must be there, the pattern of a name up to its value, and where that value ends. */
const PLACES: [Syntax, string, RegExp, (text: string, from: number) => number][] = [
  ['json', '"', /"([^"\\\n]{1,100})"\s{0,40}:\s{0,200}/g, jsonValueEnd],
  ['json', '"value"', /"(?:name|key)" ?: ?"([^"\\\n]{1,100})",\s{0,200}"value" ?: ?/g, jsonValueEnd],
  ['nested-json', '\\"', /\\"([^"\\\n]{1,100})\\" ?: ?\\"/g, sticky(/(?:[^"\\]+|\\\\\\"|\\\\\\\\|\\[^"])*/y)],
  ['query', '=', /(?:^|[?&#]|&amp;|\\u0026)([\w.%+[\]-]{1,100})=/g, queryValueEnd],
  // Parameters of a path such as `;jsessionid=`, lists in headers, and connection strings.
  ['query', '=', /[;,\n] ?([\w.-]{1,100})=/g, sticky(/[^;,?&#\s"'<>\\]*/y)],
  [
    'nested-query',
    '%3',
    /(?:%3F|%26|%23)([\w.-]{1,100})%3D/gi,
    sticky(/(?:[^&#\s"'<>\\%]+|%(?!2[236])|'(?![\s>,;)/"\\]))*/y),
  ],
  [
    'json-in-query',
    '%22',
    /%22([\w.-]{1,100})%22(?::|%3A)(?:\+|%20)?%22/gi,
    sticky(/(?:%5C%(?:22|5C)|[^&#\s"<>\\%]+|%(?!22))*/iy),
  ],
  ['markup', '</', /<([\w:.-]{1,100})(?: [^<>]{0,200})?>/g, sticky(/[^<]*(?=<\/)/y)],
  ['part', '<![CDATA[', /<([\w:.-]{1,100})(?: [^<>]{0,200})?>\s{0,200}<!\[CDATA\[/g, sticky(/.*?(?=\]\]>|$)/sy)],
  ['markup', '<', /\s([\w:.-]{1,100})=["'](?<=<\w[^<>]{0,1000})/g, attributeEnd],
  ['markup', 'name=', /\sname=["']([^"'<>]{1,100})["'][^<>]{0,200}?\s(?:value|content)=["']/g, attributeEnd],
  ['markup', 'name=', /\s(?:value|content)=["'](?=[^<>]{0,2000}?\sname=["']([^"'<>]{1,100})["'])/g, attributeEnd],
  [
    'part',
    'form-data',
    /form-data; ?name="?([^";\r\n]{1,100})(?=[";\r])[^\r\n]{0,400}(?:\r\n[^\r\n]{1,400}){0,5}\r\n\r\n/g,
    partEnd,
  ],
];

/**
 * Replaces the values of named fields in JSON, queries, forms, XML and HTML, and changes no other byte. It goes by the
 * text and not by a content type, since services mislabel bodies and put one format inside another.
 */
export function* editFields(original: string, edit: FieldEditor): Sliced<string> {
  let text = original;
  for (const [syntax, hint, names, valueEnd] of PLACES) {
    if (!text.includes(hint)) continue;
    text = yield* replacing(text, names, (found, after) => {
      const name = found[1] as string;
      const value = edit(syntax === 'query' ? unescapeQuery(name) : name, syntax);
      return value === undefined ? undefined : { value, end: valueEnd(text, after) };
    });
  }
  return text;
}

/** Edits a body with one character for each byte, so that binary data passes unharmed. */
export function editBytes(bytes: Buffer, edit: (text: string) => string): Buffer {
  const text = bytes.toString('latin1');
  const edited = edit(text);
  return edited === text ? bytes : Buffer.from(edited, 'latin1');
}

export const asBytes = (text: string): string => Buffer.from(text).toString('latin1');
export const asText = (bytes: string): string => Buffer.from(bytes, 'latin1').toString();
