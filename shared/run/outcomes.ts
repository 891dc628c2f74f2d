import type { KillSwitch } from './fleet-state.ts';
import type { Outcome, Verdict } from './run.ts';

function outcome(verdict: Verdict): (code: string, reason: string) => Outcome {
  return (code, reason) => ({ verdict, code, reason });
}

export const passed = outcome('passed');
export const failed = outcome('failed');
export const inconclusive = outcome('inconclusive');
export const aborted = outcome('aborted');
export const refused = outcome('refused');
export const errored = outcome('error');

export function killedBy({ by, reason }: KillSwitch): Outcome {
  return aborted('kill-switch', `The kill switch was engaged by ${by}${reason ? `: ${reason}` : ''}`);
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

/** "a, b, c and 7 more" */
export function someOf(names: string[]): string {
  const shown = names.slice(0, 3).join(', ');
  return names.length > 3 ? `${shown} and ${names.length - 3} more` : shown;
}
