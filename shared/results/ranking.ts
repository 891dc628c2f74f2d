import type { Page } from '../api/routes.ts';
import { sortable } from '../audit/store.ts';
import type { Uses } from '../ports/services.ts';
import type { Key } from '../ports/table.ts';
import { mapAtOnce } from '../store/batches.ts';
import { readPage } from '../store/page.ts';
import type { Finding } from './finding.ts';

const FAR_FUTURE = 1e14;

/** Only a hint of where to look: the finding itself decides. */
interface Rank {
  format: 1;
  key: Key;
}

/** Open findings go by priority and then the newest first, closed ones by the latest to close. */
function rankKey({ id, state, priority, openedAt, closed }: Finding): Key {
  const rank = closed ? sortable(FAR_FUTURE - closed.at) : `${priority}#${sortable(FAR_FUTURE - openedAt)}`;
  return { partition: `findings-${state}`, sort: `${rank}#${id}` };
}

function isAt(finding: Finding, { partition, sort }: Key): boolean {
  const own = rankKey(finding);
  return own.partition === partition && own.sort === sort;
}

/** Lists the finding that is stored under `key` in its place, and takes it from the place that it had `before`. */
export async function rankFinding({ table }: Uses, key: Key, finding: Finding, before?: Finding): Promise<void> {
  await table.put<Rank>(rankKey(finding), { format: 1, key });
  if (before && !isAt(finding, rankKey(before))) await table.delete(rankKey(before));
}

export async function rankedFindings(
  s: Uses,
  { state, limit, after }: { state: Finding['state']; limit: number; after?: string },
): Promise<Page<Finding>> {
  const { items, next } = await readPage<Rank>(s, { partition: `findings-${state}`, limit, after });
  const found = await mapAtOnce(items, async ({ key, value }) => {
    const finding = (await s.table.get<Finding>(value.key))?.value;
    return finding && isAt(finding, key) ? [finding] : [];
  });
  return { items: found.flat(), next };
}
