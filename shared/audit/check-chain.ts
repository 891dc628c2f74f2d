import { FIRST_PREVIOUS_HASH, hashOf } from './hash.ts';
import type { AuditRecord } from './record.ts';
import type { AuditProblem } from './verification.ts';

/** What the vault, or the time index, says that a record was. */
export type Witness = Pick<AuditRecord, 'sequence' | 'hash'> & { key?: string };

type Finding = [kind: AuditProblem['kind'], sequence: number | null, words: string];

export function problemOf(chain: string, [kind, sequence, words]: Finding): AuditProblem {
  return { kind, chain, sequence, message: `${chain}${sequence === null ? '' : ` record ${sequence}`} ${words}` };
}

/** What shows from the chain alone, unless someone recomputed it. */
function brokenLinks(records: AuditRecord[]): Finding[] {
  return records.flatMap((record, index): Finding[] => {
    const { sequence = 0, hash = FIRST_PREVIOUS_HASH } = records[index - 1] ?? {};
    if (hashOf(record) !== record.hash) return [['edited', record.sequence, 'does not match its own hash']];
    if (record.sequence === sequence + 1) {
      return record.previousHash === hash
        ? []
        : [['edited', record.sequence, 'does not follow from the record before it']];
    }
    if (records.some((other) => other.sequence === sequence + 1) || record.sequence <= sequence) {
      return [['reordered', record.sequence, 'is out of order']];
    }
    return [['removed', sequence + 1, 'was removed']];
  });
}

function againstWitness(records: AuditRecord[], { sequence, hash, key }: Witness): Finding[] {
  const there = records.find((record) => record.sequence === sequence);
  if (there?.hash === hash) return [];
  const namesake = records.find((record) => record.key === key);
  if (namesake && namesake !== there) return [['reordered', sequence, `has moved to place ${namesake.sequence}`]];
  if (records.every((record) => record.sequence < sequence)) return [['cut-off', sequence, 'was cut off the end']];
  if (!there || (key !== undefined && !namesake)) return [['removed', sequence, 'was removed']];
  return [['edited', sequence, 'is not what was written']];
}

/** At most one problem for each place in the chain. Give the vault's witnesses first: they know more. */
export function checkChain(chain: string, records: AuditRecord[], witnesses: Witness[]): AuditProblem[] {
  if (records.length === 0) return [problemOf(chain, ['missing-chain', null, 'is missing altogether'])];
  const findings = [...witnesses.flatMap((witness) => againstWitness(records, witness)), ...brokenLinks(records)];
  const byPlace = Map.groupBy(findings, ([, sequence]) => sequence);
  return [...byPlace.values()].flatMap(([first]) => (first ? problemOf(chain, first) : []));
}
