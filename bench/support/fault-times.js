import { appendFileSync, readFileSync } from 'node:fs';
import { it } from 'vitest';

const RESULTS = process.env.SQUALL_FAULT_TIMES;

/** Times a fault unless an earlier test has. `measure` gives the rest of `FaultTimes` in bench/subjects/faults.ts. */
export function timed(type, measure) {
  it(`${type} is timed`, async ({ skip }) => {
    if (readFileSync(RESULTS, 'utf8').includes(`"${type}"`)) skip();
    appendFileSync(RESULTS, `${JSON.stringify({ type, ...(await measure()) })}\n`);
  });
}
