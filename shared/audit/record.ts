/** A chain is `run:<id>`, `template:<id>` or `system`. */
export interface AuditEntry {
  chain: string;
  /** Unique in the chain: appending the same key again does nothing. */
  key: string;
  /** Such as `triggered`, `injecting`, `reverted`, `verdict`, `kill-switch-engaged`. */
  action: string;
  /** A verified identity, or `squall`. */
  actor: string;
  template?: string;
  apps: string[];
  detail: Record<string, unknown>;
}

export interface AuditRecord extends AuditEntry {
  format: 1;
  sequence: number;
  at: number;
  previousHash: string;
  hash: string;
}
