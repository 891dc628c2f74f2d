import { randomUUID } from 'node:crypto';

// A variable travels as a mark that no imported text can guess, so that only the importer's own become ${name}.
const KEY = randomUUID();
const MARK = new RegExp(`<${KEY}:([a-z0-9-]+)>`, 'g');

export const mark = (name: string): string => `<${KEY}:${name}>`;

export const variablesIn = (text: string): string[] => [...text.matchAll(MARK)].map(([, name = '']) => name);

export const spellMarks = (text: string): string => text.replace(MARK, (_, name: string) => `\${${name}}`);

/** The source's own `${name}` is escaped, and stays text. */
export function templateText(text: string): string {
  return spellMarks(text.replace(/\$(?=\{ *[\p{L}_][^{}\s]{0,100} *\})/gu, () => '$$'));
}

/** Lower-case ASCII words with dashes between. */
export function slug(text: string): string {
  const dashed = text
    .normalize('NFKD')
    .replace(/\p{M}/gu, '')
    .replace(/([a-z])([A-Z])/g, '$1-$2')
    .toLowerCase();
  return (dashed.match(/[a-z0-9]+/g) ?? []).join('-').slice(0, 50).replace(/-$/, '');
}
