/** Times are epoch milliseconds everywhere; only what users read is ISO 8601. */
export interface Clock {
  now(): number;
  /** Resolves early, without throwing, when the signal aborts. */
  sleep(ms: number, signal?: AbortSignal): Promise<void>;
}

export interface Random {
  /** 16 lower-case hexadecimal digits. */
  id(): string;
  /** In [0, 1). */
  fraction(): number;
}

export interface Log {
  info(message: string, details?: Record<string, unknown>): void;
  error(message: string, details?: Record<string, unknown>): void;
}
