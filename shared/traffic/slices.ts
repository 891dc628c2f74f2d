import { setImmediate as yieldToTraffic } from 'node:timers/promises';

/** The longest that work keeps the event loop from traffic. */
export const TURN_MS = 2;
const SLICE_CHARACTERS = 2 ** 15;
/** More than any pattern that `replacing` looks for can span. */
const OVERLAP_CHARACTERS = 2 ** 12;

/** Work that can pause between slices. */
export type Sliced<T> = Generator<void, T>;

/** The text from the end of the match, or from `from`, up to `end` becomes `value`. Without one it is only skipped. */
export type Replacement = { from?: number; end: number; value?: string };

/** Searches a slice at a time, since a search of megabytes cannot be interrupted. `pattern` is global. */
export function* replacing(
  text: string,
  pattern: RegExp,
  replace: (found: RegExpExecArray, after: number) => Replacement | undefined,
): Sliced<string> {
  let [edited, copied] = ['', 0];
  for (let at = 0; at < text.length;) {
    if (at > 0) yield;
    const sliceEnd = at + SLICE_CHARACTERS;
    const visible = text.slice(0, sliceEnd + OVERLAP_CHARACTERS);
    for (;;) {
      pattern.lastIndex = at;
      const found = pattern.exec(visible);
      if (!found || found.index >= sliceEnd) break;
      const after = pattern.lastIndex;
      const { from = after, end = after, value } = replace(found, after) ?? {};
      at = end;
      if (value === undefined || end === from) continue;
      edited += text.slice(copied, from) + value;
      copied = end;
    }
    at = Math.max(at, sliceEnd);
  }
  return copied > 0 ? edited + text.slice(copied) : text;
}

export function atOnce<T>(work: Sliced<T>): T {
  for (;;) {
    const { done, value } = work.next();
    if (done) return value;
  }
}

/** Lets the event loop turn between slices. */
export async function betweenTraffic<T>(work: Sliced<T>): Promise<T> {
  for (let turnEnd = performance.now() + TURN_MS; ;) {
    const { done, value } = work.next();
    if (done) return value;
    if (performance.now() < turnEnd) continue;
    await yieldToTraffic();
    turnEnd = performance.now() + TURN_MS;
  }
}
