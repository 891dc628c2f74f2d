export class MemoryTable {
  /** partition -> sort -> { json, revision }; tests may tamper with it. */
  partitions = new Map();
  #revisions = 0;

  peek(key) {
    const stored = this.partitions.get(key.partition)?.get(key.sort);
    return stored && { key, value: JSON.parse(stored.json), revision: stored.revision };
  }

  async get(key) {
    return this.peek(key);
  }

  async put(key, value, { expect } = {}) {
    if (!key.partition || !key.sort) throw new Error('DynamoDB refuses an empty key');
    if (!this.partitions.has(key.partition)) this.partitions.set(key.partition, new Map());
    const items = this.partitions.get(key.partition);
    if (expect !== undefined && (items.get(key.sort)?.revision ?? null) !== expect) return false;
    items.set(key.sort, { json: JSON.stringify(value), revision: String(++this.#revisions) });
    return true;
  }

  async delete(key, expect) {
    const items = this.partitions.get(key.partition);
    const stored = items?.get(key.sort);
    if (stored && expect !== undefined && stored.revision !== expect) return false;
    items?.delete(key.sort);
    return true;
  }

  async query({ partition, from, to, descending, limit }) {
    const sorts = [...(this.partitions.get(partition)?.keys() ?? [])]
      .filter((sort) => (from === undefined || sort >= from) && (to === undefined || sort <= to))
      .sort();
    if (descending) sorts.reverse();
    return sorts.slice(0, limit).map((sort) => this.peek({ partition, sort }));
  }
}

export class MemoryLeases {
  objects = new Map();
  #etags = 0;

  constructor(clock) {
    this.clock = clock;
  }

  async get(key) {
    return this.objects.get(key);
  }

  async put(key, body, expect) {
    if (expect !== undefined && (this.objects.get(key)?.etag ?? null) !== expect) return undefined;
    const etag = String(++this.#etags);
    this.objects.set(key, { body, etag, modifiedAt: this.clock.now() });
    return etag;
  }

  async list(prefix) {
    return [...this.objects]
      .filter(([key]) => key.startsWith(prefix))
      .map(([key, { modifiedAt }]) => ({ key, modifiedAt }));
  }

  async remove(key) {
    this.objects.delete(key);
  }

  async signRead(key) {
    return `memory:${key}`;
  }

  async signFixedWrite(key) {
    return { url: `memory:${key}`, headers: {} };
  }

  async signUploads(prefix) {
    return { url: `memory:${prefix}`, fields: {} };
  }
}

export class MemoryVault {
  objects = new Map();

  async put(key, body) {
    if (!this.objects.has(key)) this.objects.set(key, body);
  }

  async versions(prefix) {
    return [...this.objects.keys()]
      .filter((key) => key.startsWith(prefix))
      .sort()
      .map((key) => ({ key, versionId: '1' }));
  }

  async get(key) {
    return this.objects.get(key);
  }
}
