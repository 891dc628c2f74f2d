export interface Key {
  partition: string;
  sort: string;
}

export interface Item<T> {
  key: Key;
  value: T;
  /** Changes with every write. */
  revision: string;
}

export interface WriteOptions {
  /** The revision that must be stored, or null when the item must not exist. Omit to overwrite. */
  expect?: string | null;
  /** Housekeeping only: an expired item can still be read for days. */
  expiresAt?: number;
}

export interface Query {
  partition: string;
  /** Inclusive bounds on the sort key. */
  from?: string;
  to?: string;
  descending?: boolean;
  /** Omit to read to the end. */
  limit?: number;
}

/** JSON values under a two-part key. Every read is strongly consistent, and nothing scans. */
export interface Table {
  get<T>(key: Key): Promise<Item<T> | undefined>;
  /** False when `expect` did not hold. A write that the transport repeated still gives true. */
  put<T>(key: Key, value: T, options?: WriteOptions): Promise<boolean>;
  /** False when the item exists with a revision other than `expect`. */
  delete(key: Key, expect?: string): Promise<boolean>;
  query<T>(query: Query): Promise<Item<T>[]>;
}
