export interface Instance {
  id: string;
  zone: string;
  /** The private address; absent once the instance is terminated. */
  address?: string;
  state: 'pending' | 'running' | 'stopping' | 'stopped' | 'shutting-down' | 'terminated';
  tags: Record<string, string>;
}

/** Results are whole and sorted by id. Tag values match literally, never as wildcards. */
export interface Fleet {
  /** Running instances that have, for every key, one of the values. */
  running(tags: Record<string, string[]>): Promise<Instance[]>;
  /** In any state. An id that AWS no longer knows is left out. */
  byId(ids: string[]): Promise<Instance[]>;
}
