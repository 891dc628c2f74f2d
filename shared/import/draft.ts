import { findFault } from '../faults/catalogue.ts';
import { formatDuration, MINUTE, SECOND } from '../units/index.ts';
import type { Fields } from './fields.ts';
import { mark } from './marks.ts';

/** Part of a template, as it will be written. Keys that are undefined or empty are left out. */
export type Written = Record<string, unknown>;

export interface Effect {
  type: string;
  args: Written;
  /** Where the source ends this effect before the rest. */
  longestMs?: number;
}

/** A fault of the source, on the experiment's own clock. */
export interface Placed extends Effect {
  targets: Written[];
  fromMs: number;
  toMs: number;
}

export interface ImportedGuard {
  http: string;
  status: string[];
  everyMs: number;
  timeoutMs: number;
  failures: number;
}

/** Names nothing, so a template that still holds it faults nothing. */
export const PLACEHOLDER = 'change-me';
const ONE_SHOTS = ['pod-kill', 'container-kill', 'process-kill', 'ec2-reboot'];

export const effect = (type: string, args: Written = {}): Effect => ({ type, args });
export const isOneShot = ({ type }: Effect): boolean => ONE_SHOTS.includes(type);
export const timeText = (ms?: number): string | undefined => (ms === undefined ? undefined : formatDuration(ms));
export const percentText = (share?: number): string | undefined => (share === undefined ? undefined : `${share}%`);

/** One experiment of the source, while it is being read. */
export class Draft {
  name = '';
  description?: string;
  observeOnly = false;
  schedule?: Written;
  /** When the source ends, waits included. */
  endMs = 0;
  readonly faults: Placed[] = [];
  readonly guards: ImportedGuard[] = [];
  readonly alarms = new Set<string>();
  readonly variables = new Map<string, { value: string; about: string }>();
  /** Where the template behaves differently from the source. */
  readonly changes = new Set<string>();
  /** Conversions that keep the meaning. */
  readonly notes = new Set<string>();

  change(text: string): void {
    this.changes.add(text);
  }

  note(text: string): void {
    this.notes.add(text);
  }

  /** Reads settings that tune how the source's tool makes the fault, and says what happens in their place. */
  without(fields: Fields, keys: string[], instead: string): void {
    const names = fields.skip(...keys);
    if (names.length > 0) this.change(`Without ${names.join(', ')}: ${instead}.`);
  }

  /** Reads settings whose place something else takes, with the same meaning. */
  replace(fields: Fields, keys: string[], by: string): void {
    const names = fields.skip(...keys);
    if (names.length > 0) this.note(`In place of ${names.join(', ')}: ${by}.`);
  }

  /** Two things that would share a name are numbered, so that one value never stands for both. */
  variable(stem: string, about: string, value = PLACEHOLDER): string {
    let name = stem;
    for (let count = 2; (this.variables.get(name)?.about ?? about) !== about; count++) name = `${stem}-${count}`;
    this.variables.set(name, { value, about });
    return mark(name);
  }

  cluster(): string {
    return this.variable('cluster', 'the name of the EKS cluster');
  }

  host(): Written {
    return { ids: [this.variable('host', 'the id of the EC2 instance, which the source does not name')] };
  }

  /** Puts effects on the clock, and gives the time at which they end. Nothing lasts past `limitMs`. */
  place(effects: Effect[], targets: Written[], fromMs: number, durationMs?: number, limitMs = Infinity): number {
    let endMs = fromMs;
    for (const one of effects) {
      const wantedMs = Math.min(durationMs ?? one.longestMs ?? this.usualMs(one), one.longestMs ?? Infinity);
      const toMs = Math.min(fromMs + wantedMs, limitMs);
      this.faults.push({ ...one, targets, fromMs, toMs });
      endMs = Math.max(endMs, toMs);
    }
    return endMs;
  }

  private usualMs(one: Effect): number {
    if (!isOneShot(one)) {
      this.change(`The source never ends ${one.type}. Here it is undone after 1m.`);
      return MINUTE;
    }
    this.note(`${one.type} happens once. Its duration is how long the checks watch.`);
    return findFault(one.type)?.defaultDurationMs ?? 10 * SECOND;
  }
}

/** One experiment in a file. `read` fills the draft in, and gives the fields that must all have been read by then. */
export interface Candidate {
  line: number;
  format: 'chaos-mesh' | 'chaosblade' | 'fis' | 'unknown';
  read(draft: Draft): Fields;
}
