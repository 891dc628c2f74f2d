export interface Credentials {
  user: string;
  password: string;
  /** PEM text. With it the connections use TLS, and the server is verified. */
  ca?: string;
}

/** The holder's standard input. */
export interface HolderOrder extends Credentials {
  host: string;
  port: number;
  /** How many connections others may have. */
  leave: number;
  waitMs: number;
}

/** A line of the holder's output, written when it has taken all that it can. */
export interface HolderState {
  limit: number;
  held: number;
  others: number;
}

export type HolderLine = HolderState | { problem: string };
