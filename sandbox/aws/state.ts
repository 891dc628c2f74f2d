import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';

export interface Collection<T> {
  get(key: string): T | undefined;
  set(key: string, value: T): void;
  delete(key: string): void;
  /** Oldest first. */
  values(): T[];
}

export interface State {
  database: DatabaseSync;
  collection<T>(name: string): Collection<T>;
}

/** A write must survive the death of the process, not of the machine, so nothing waits for the disk. */
export const FAST_WRITES = 'PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF';

/** What our own services remember across a restart. */
export function openState(dir: string): State {
  const database = new DatabaseSync(join(dir, 'state.db'));
  database.exec(`${FAST_WRITES}; PRAGMA user_version = 1`);
  return { database, collection: (name) => openCollection(database, name) };
}

function openCollection<T>(database: DatabaseSync, name: string): Collection<T> {
  database.exec(`CREATE TABLE IF NOT EXISTS ${name} (key TEXT PRIMARY KEY, value TEXT NOT NULL)`);
  const upsert = database.prepare(`INSERT INTO ${name} VALUES (?, ?) ON CONFLICT DO UPDATE SET value = excluded.value`);
  const remove = database.prepare(`DELETE FROM ${name} WHERE key = ?`);
  const rows = database.prepare(`SELECT key, value FROM ${name} ORDER BY rowid`).all();
  const items = new Map(rows.map((row) => [String(row.key), JSON.parse(String(row.value)) as T]));
  return {
    get: (key) => items.get(key),
    set(key, value) {
      upsert.run(key, JSON.stringify(value));
      items.set(key, value);
    },
    delete(key) {
      remove.run(key);
      items.delete(key);
    },
    values: () => [...items.values()],
  };
}
