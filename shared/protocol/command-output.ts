/**
 * Each document prints one result line first, in words that plain `sh` can write: `squall <state> <word> <text>`.
 *
 * Launch:  `squall started -`, or `squall refused <code> <reason>` with exit code 1 when the agent could not report.
 * Revert:  `squall untouched -` when the journal shows that nothing was injected, and now nothing can be,
 *          `squall untouched no-journal` when the host has no record or trace of the step,
 *          `squall clean <who undid it: agent, watchdog, revert or reboot>`, or `squall dirty - <what is left>`.
 *          The line speaks for all of the host's scopes in the step.
 */
export interface ResultLine {
  state: 'started' | 'refused' | 'untouched' | 'clean' | 'dirty';
  word: string;
  text: string;
}

export function parseResultLine(output: string): ResultLine | undefined {
  const match = /^squall (started|refused|untouched|clean|dirty) (\S+) ?(.*)$/m.exec(output);
  return match ? { state: match[1] as ResultLine['state'], word: match[2] ?? '', text: match[3] ?? '' } : undefined;
}
