import type { Uses } from '../ports/services.ts';
import type { Item, Key } from '../ports/table.ts';
import { inBatches, mapAtOnce } from '../store/batches.ts';
import { update } from '../store/update.ts';
import type { Target } from '../targets/target.ts';
import type { Template } from '../template/template.ts';
import type { Live } from './live.ts';
import { databasesOf } from './resolve-args.ts';
import type { Run } from './run.ts';

/** Locks never expire: only confirmed clean-up or `hosts release` frees one. */
export interface Lock {
  runId: string;
  attempt: number;
  /** On a pod's lock: the node under it. */
  hostId?: string;
}

const LOCKS = 'locks';
const TAKEN_TOGETHER = 25;

function lockKey(targetId: string): Key {
  return { partition: LOCKS, sort: targetId };
}

const DATABASE = 'database:';

export function databaseLocks(spec: Template): string[] {
  return databasesOf(spec).map((name) => DATABASE + name);
}

/** A finished run keeps its quarantined hosts, and its databases while any of those may still hold them. */
export function isQuarantined({ quarantined }: Live, runId: string, lockId: string): boolean {
  const holders = lockId.startsWith(DATABASE) ? Object.values(quarantined) : [quarantined[lockId]];
  return holders.some((holder) => holder?.runId === runId);
}

/** Every lock, by target id. */
export async function readLocks({ table }: Uses): Promise<Map<string, Item<Lock>>> {
  const items = await table.query<Lock>({ partition: LOCKS });
  return new Map(items.map((item) => [item.key.sort, item]));
}

/**
 * A target whose node, or one of whose pods, another run holds. Each run asks once it has its own locks, so of two
 * that race at least one finds the other.
 */
export async function findNested(s: Uses, run: Run, targets: Target[]): Promise<string | undefined> {
  const others = [...(await readLocks(s))].filter(([, { value }]) => value.runId !== run.id);
  const [held, carrying] = [new Set(others.map(([id]) => id)), new Set(others.map(([, { value }]) => value.hostId))];
  return targets.find(({ id, hostId }) => carrying.has(id) || (hostId !== undefined && held.has(hostId)))?.id;
}

/** Gives the first target that could not be locked. The caller gives back what was taken. */
export async function takeLocks(
  s: Uses,
  run: Run,
  targets: Pick<Target, 'id' | 'hostId'>[],
): Promise<string | undefined> {
  const nodes = new Map(targets.map(({ id, hostId }) => [id, hostId]));
  const take = async (targetId: string): Promise<boolean> => {
    const hostId = nodes.get(targetId);
    const mine: Lock = { runId: run.id, attempt: run.attempt, ...(hostId && { hostId }) };
    const held = await update<Lock>(s, lockKey(targetId), (lock) =>
      !lock || (lock.runId === run.id && lock.attempt < run.attempt) ? mine : undefined,
    );
    return held?.runId === run.id && held.attempt === run.attempt;
  };
  for (const batch of inBatches([...nodes.keys()].sort(), TAKEN_TOGETHER)) {
    const taken = await mapAtOnce(batch, take);
    const missed = batch.find((_, at) => !taken[at]);
    if (missed) return missed;
  }
  return undefined;
}

/** By revision, so a lock that has changed hands since it was read is left alone. */
export async function freeLocks({ table }: Uses, locks: Item<Lock>[]): Promise<void> {
  await mapAtOnce(locks, ({ key, revision }) => table.delete(key, revision));
}

export async function freeLocksWhere(s: Uses, chosen: (lock: Lock, targetId: string) => boolean): Promise<void> {
  const locks = [...(await readLocks(s)).values()];
  await freeLocks(
    s,
    locks.filter(({ key, value }) => chosen(value, key.sort)),
  );
}
