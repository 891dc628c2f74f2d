/** The name ends in the unit of `ours` and `peer`. */
export interface Row {
  name: string;
  ours: number;
  /** Null when the goal is a fixed figure. */
  peer: number | null;
  /** Ours over the peer's. */
  ratio: number | null;
  goal: string;
  /** Null for a figure that has no goal. */
  met: boolean | null;
}

function rounded(value: number): number {
  return Number(value.toPrecision(3));
}

export function row(name: string, ours: number, against: { peer?: number; goal?: string; met?: boolean } = {}): Row {
  const { peer, goal = '', met = null } = against;
  return {
    name,
    ours: rounded(ours),
    peer: peer === undefined ? null : rounded(peer),
    ratio: peer ? rounded(ours / peer) : null,
    goal,
    met,
  };
}
