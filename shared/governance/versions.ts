import type { TemplateSource } from '../api/routes.ts';
import { digestOf } from '../audit/hash.ts';
import { sortable } from '../audit/store.ts';
import type { Uses } from '../ports/services.ts';
import type { Key } from '../ports/table.ts';
import type { Stamp, StoredTemplate, TemplateVersion } from './stored-template.ts';

/** A file can be larger than an item. This much fits even when every character needs escaping. */
const CHARACTERS_PER_ITEM = 50_000;
const MOST_LISTED = 100;

type StoredVersion = Pick<StoredTemplate, 'format' | 'version' | 'edited' | 'spec' | 'sourceDigest'>;

/** Kept under its digest, so that the templates of one file share one copy. */
export async function saveSource({ table }: Uses, source: TemplateSource): Promise<void> {
  const partition = `source#${digestOf(source)}`;
  const json = JSON.stringify(source);
  for (let from = 0; from < json.length; from += CHARACTERS_PER_ITEM) {
    const piece = { format: 1, text: json.slice(from, from + CHARACTERS_PER_ITEM) };
    await table.put({ partition, sort: sortable(from) }, piece, { expect: null });
  }
}

export async function readStoredSource({ table }: Uses, digest: string): Promise<TemplateSource> {
  const pieces = await table.query<{ text: string }>({ partition: `source#${digest}` });
  return JSON.parse(pieces.map((piece) => piece.value.text).join(''));
}

function versionKey(id: string, version: number): Key {
  return { partition: `template-versions#${id}`, sort: sortable(version) };
}

export async function saveVersion({ table }: Uses, template: StoredTemplate): Promise<void> {
  const { format, id, version, edited, spec, sourceDigest } = template;
  await table.put<StoredVersion>(
    versionKey(id, version),
    { format, version, edited, spec, sourceDigest },
    { expect: null },
  );
}

export async function readVersion(s: Uses, id: string, version: number): Promise<TemplateVersion | undefined> {
  const stored = (await s.table.get<StoredVersion>(versionKey(id, version)))?.value;
  if (!stored) return undefined;
  return { version, edited: stored.edited, spec: stored.spec, source: await readStoredSource(s, stored.sourceDigest) };
}

export async function listVersions({ table }: Uses, id: string): Promise<(Stamp & { version: number })[]> {
  const { partition } = versionKey(id, 0);
  const items = await table.query<StoredVersion>({ partition, descending: true, limit: MOST_LISTED });
  return items.map(({ value }) => ({ version: value.version, ...value.edited }));
}
