/** HTML or XML that is known to be well formed. Only `markup` makes it, so plain text cannot pass for it. */
export interface Markup {
  readonly source: string;
}

type Part = Markup | string | number | false | null | undefined | Part[];

// XML 1.0 has no way to write these characters, even escaped.
const UNWRITABLE = /(?![\n\r\t])[\p{Cc}\p{Cs}\uFFFE\uFFFF]/gu;

function write(part: Part): string {
  if (Array.isArray(part)) return part.map(write).join('');
  if (part === false || part === null || part === undefined) return '';
  if (typeof part === 'object') return part.source;
  return String(part)
    .replace(UNWRITABLE, '\uFFFD')
    .replace(/[&<>"']/g, (sign) => `&#${sign.charCodeAt(0)};`);
}

/** A template tag that escapes every value but other markup. */
export function markup(strings: TemplateStringsArray, ...parts: Part[]): Markup {
  return { source: strings.map((text, at) => text + write(parts[at])).join('') };
}
