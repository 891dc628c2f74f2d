/** Times as sort keys: ISO 8601 sorts as time does. */
export function timeKey(at: number): string {
  return new Date(at).toISOString();
}

/** Sorts after every key that starts with the prefix. */
export function afterPrefix(prefix: string): string {
  return `${prefix}\uffff`;
}
