export interface Schedules {
  /** Creates or replaces the template's schedule. `expression` is in Scheduler's own dialect. */
  put(schedule: { templateId: string; expression: string; timezone: string; startAt: number }): Promise<void>;
  remove(templateId: string): Promise<void>;
}

/** The audit bucket, under Object Lock. Locks protect versions, not keys, so reads go by version. */
export interface Vault {
  /** Does nothing when the key exists. */
  put(key: string, body: string): Promise<void>;
  versions(prefix: string): Promise<{ key: string; versionId: string }[]>;
  get(key: string, versionId: string): Promise<string>;
}

export interface Calendars {
  /** Whether the SSM Change Calendar is open for the whole of the span. Throws when it cannot be read. */
  isOpen(name: string, from: number, to: number): Promise<boolean>;
  /** When it was closed within the span, oldest first. Throws when it cannot be read. */
  closedSpans(name: string, from: number, to: number): Promise<{ from: number; to: number }[]>;
}

export interface GovernanceServices {
  schedules: Schedules;
  vault: Vault;
  calendars: Calendars;
}
