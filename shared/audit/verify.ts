import * as z from 'zod';
import type { Uses } from '../ports/services.ts';
import { mapAtOnce } from '../store/batches.ts';
import { DAY } from '../units/duration.ts';
import { checkChain, problemOf } from './check-chain.ts';
import { digestOf } from './hash.ts';
import type { AuditRecord } from './record.ts';
import { dayOf, SEAL_WITHIN_MS, SEALED_DAYS, sealPrefix } from './seal.ts';
import { type Pointer, pointerKey, pointerTo, readChain, sortable, TIME_INDEX } from './store.ts';
import type { AuditProblem, Verification } from './verification.ts';

/** No day is begun after this, which leaves a busy one two thirds of API Gateway's 29 s. */
const BUDGET_MS = 8000;
const MOST_DAYS_A_PAGE = 62;
const MOST_PROBLEMS_A_PAGE = 1000;

const sealedRecord = z.object({ chain: z.string(), sequence: z.int(), key: z.string(), hash: z.string() });
type Sealed = z.output<typeof sealedRecord>;
type Tally = Omit<Verification, 'next'>;

/** Every version of every seal counts, so writing over one hides nothing. */
async function readSeals(s: Uses<'vault'>, day: string, problems: AuditProblem[]): Promise<Sealed[]> {
  const seals = await mapAtOnce(await s.vault.versions(sealPrefix(day)), async ({ key, versionId }) => {
    const lines = (await s.vault.get(key, versionId)).trim().split('\n');
    try {
      return lines.map((line) => sealedRecord.parse(JSON.parse(line)));
    } catch {
      problems.push(problemOf(key, ['bad-seal', null, `has a version, ${versionId}, that is not a seal`]));
      return [];
    }
  });
  return seals.flat();
}

async function verifyDay(s: Uses<'vault'>, day: string, tally: Tally): Promise<void> {
  const startedAt = s.clock.now();
  const from = Date.parse(day);
  // The vault first, then the index, then the chains: each was written after the next, so none can be ahead of it.
  const sealed = Map.groupBy(await readSeals(s, day, tally.problems), (record) => record.chain);
  const index = await s.table.query<Pointer>({
    partition: TIME_INDEX,
    from: sortable(from),
    to: sortable(from + DAY),
  });
  const listed = Map.groupBy(
    index.map((item) => item.value),
    (pointer) => pointer.chain,
  );
  const indexed = new Map(index.map(({ key, value }) => [key.sort, value]));

  const isListed = async (record: AuditRecord): Promise<boolean> => {
    const key = pointerKey(TIME_INDEX, record);
    const pointer = indexed.get(key.sort) ?? (await s.table.get<Pointer>(key))?.value;
    return pointer !== undefined && digestOf(pointer) === digestOf(pointerTo(record));
  };

  await mapAtOnce([...new Set([...sealed.keys(), ...listed.keys()])], async (chain) => {
    const records = await readChain(s, chain);
    const seals = sealed.get(chain) ?? [];
    const problems = checkChain(chain, records, [...seals, ...(listed.get(chain) ?? [])]);
    for (const record of records) {
      if (problems.some((problem) => problem.sequence === record.sequence)) continue;
      const isOfDay = record.at >= from && record.at < from + DAY;
      const isSealed = seals.some((seal) => seal.hash === record.hash);
      const isRecent = !isSealed && Math.abs(startedAt - record.at) < SEAL_WITHIN_MS;
      if (isOfDay && isRecent) tally.awaitingSeal++;
      // The last record is looked at whatever its day: one that was slipped in, unlisted, would be seen on no other.
      if (isRecent || !(isOfDay || record === records.at(-1))) continue;
      if (isOfDay && !isSealed) {
        const words = 'has no copy in the vault: it was added later, or the sweeper is not running';
        problems.push(problemOf(chain, ['unsealed', record.sequence, words]));
      } else if (!(await isListed(record))) {
        problems.push(problemOf(chain, ['unlisted', record.sequence, 'is hidden from lists and exports']));
      }
    }
    tally.records += records.filter(({ at }) => at >= from && at < from + DAY).length;
    tally.problems.push(...problems);
  });
}

/** The first day, from `at` on, of which the vault or the table has anything. */
async function nextDay({ table }: Uses, sealedDays: string[], at: number): Promise<string | undefined> {
  const [first] = await table.query<Pointer>({ partition: TIME_INDEX, from: sortable(at), limit: 1 });
  const indexed = first && dayOf(Number.parseInt(first.key.sort, 10));
  return [sealedDays.find((day) => Date.parse(day) >= at), indexed].filter(Boolean).sort()[0];
}

/** Compares the table with the vault, a whole UTC day at a time. `after` is the `next` of the page before. */
export async function verifyAudit(
  s: Uses<'vault'>,
  { from = 0, to = Infinity, after }: { from?: number; to?: number; after?: string },
): Promise<Verification> {
  const deadline = s.clock.now() + BUDGET_MS;
  const sealedDays = (await s.vault.versions(SEALED_DAYS)).map(({ key }) => key.slice(SEALED_DAYS.length)).sort();
  const tally: Tally = { records: 0, awaitingSeal: 0, problems: [] };
  let at = after === undefined ? Date.parse(dayOf(from)) : Date.parse(after) + DAY;
  let next: string | null = null;
  for (let days = 1; next === null; days++) {
    const day = await nextDay(s, sealedDays, at);
    if (day === undefined || Date.parse(day) >= to) break;
    await verifyDay(s, day, tally);
    at = Date.parse(day) + DAY;
    if (days === MOST_DAYS_A_PAGE || s.clock.now() >= deadline || tally.problems.length >= MOST_PROBLEMS_A_PAGE)
      next = day;
  }
  const distinct = [...new Map(tally.problems.map((problem) => [problem.message, problem])).values()];
  return { ...tally, problems: distinct.slice(0, MOST_PROBLEMS_A_PAGE * 10), next };
}
