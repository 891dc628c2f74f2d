export interface OpsCenter {
  /** Gives the item's id. While an item with this `key` is open, no second one is made. */
  open(item: { key: string; title: string; description: string; severity: 1 | 2 | 3 }): Promise<string>;
  resolve(itemId: string): Promise<void>;
}
