import { createLogUpdate } from 'log-update';
import { clockTime, PHASE_WORDS } from '../../shared/report/words.ts';
import type { RunView } from '../../shared/run/run.ts';
import { hasColour, isJson, note, print, render, style } from '../output.ts';
import { liveLines } from '../views/live.ts';
import { metricLines, momentLines, runHeading } from '../views/run.ts';

export interface Progress {
  show(run: RunView): void;
  /** Something about this command rather than the run, such as a lost connection. */
  warn(text: string): void;
  close(): void;
}

/** Some CI systems end a job that prints nothing. */
const HEARTBEAT_MS = 30_000;

/** Prints each moment of the run once. On a terminal a live panel follows them; elsewhere, a line now and then. */
export function showProgress(first: RunView): Progress {
  const onTerminal = process.stdout.isTTY && process.env.TERM !== 'dumb' && !isJson();
  // Hiding the cursor would bring in a signal handler that ends the process on Ctrl-C.
  const panel = onTerminal ? createLogUpdate(process.stdout, { showCursor: true }) : undefined;
  const seen = new Set<string>();
  let printedAt = Date.now();

  function log(lines: string[]): void {
    panel?.clear();
    print(lines.join('\n'));
    printedAt = Date.now();
  }

  log([runHeading(first)]);
  return {
    show(run) {
      const now = Date.now();
      const moments = momentLines(run, seen);
      if (moments.length > 0) log(moments);
      if (run.verdict) return;
      if (panel) panel(render(liveLines(run, now).join('\n'), hasColour(process.stdout)));
      else if (now - printedAt >= HEARTBEAT_MS)
        log([`${clockTime(now)}Z  ${PHASE_WORDS[run.phase]}`, ...metricLines(run)]);
    },
    warn(text) {
      panel?.clear();
      note(style.yellow(text));
    },
    close: () => panel?.clear(),
  };
}
