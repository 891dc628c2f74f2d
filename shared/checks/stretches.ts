import type { Span } from './result.ts';

/** One period, judged. */
export interface Mark {
  at: number;
  value: number;
  /** The limit that the value broke, in words; absent when it is healthy. */
  broke?: string;
  /** Of a relative check: the limits that the user's percentage gives in this period. */
  userLimits?: { lower?: number; upper?: number };
}

/** Unhealthy periods with no healthy one between them. A gap is not health, so it does not end a stretch. */
export interface Stretch extends Span {
  marks: Mark[];
}

/** A publisher's timer slips, and a second's values land in the next. No longer gap is ever excused. */
const SLIP_MS = 2000;

export function unhealthyStretches(marks: Mark[], periodMs: number): Stretch[] {
  const stretches: Stretch[] = [];
  let open: Stretch | undefined;
  for (const mark of marks) {
    if (!mark.broke) {
      open = undefined;
      continue;
    }
    if (!open) {
      open = { from: mark.at, to: mark.at, marks: [] };
      stretches.push(open);
    }
    open.marks.push(mark);
    open.to = mark.at + periodMs;
  }
  return stretches;
}

/** The first part of the span in which missing points could hide a breach of `needed` periods. */
export function blindSpot(marks: Mark[], span: Span, periodMs: number, needed: number): Span | undefined {
  if (marks.length === 0) return span;
  let from = span.from;
  let seen = 0;
  for (const mark of [...marks, { at: span.to, value: 0 }]) {
    if (mark.broke) {
      seen += 1;
      continue;
    }
    const periods = Math.round((mark.at - from) / periodMs);
    const slipped = seen === 0 && mark.at - from <= SLIP_MS && mark.at < span.to;
    if (periods > seen && periods >= needed && !slipped) return { from, to: mark.at };
    from = mark.at + periodMs;
    seen = 0;
  }
  return undefined;
}

/** The healthy periods at the end, back to the last unhealthy one. */
export function healthyTail(marks: Mark[]): Mark[] {
  return marks.slice(marks.findLastIndex((mark) => mark.broke) + 1);
}
