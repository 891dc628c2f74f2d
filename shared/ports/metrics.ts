import type { Metric } from '../template/template.ts';

/** The start of a period, and the value over it. */
export type Point = [at: number, value: number];

/** Points are oldest first. Anything short of a complete answer is `unknown`, never an empty series. */
export type Reading = { points: Point[] } | { unknown: string };

export type AlarmState = 'OK' | 'ALARM' | 'INSUFFICIENT_DATA' | 'missing';

export interface Alarm {
  state: AlarmState;
  /** When it entered this state. */
  since: number;
  /** How long after trouble ends the alarm may still fire for it. */
  lagMs: number;
  /** How much breaching data it needs to fire: its period times its datapoints to alarm. Absent for a composite alarm. */
  evaluationMs?: number;
  /** What was seen, where that says more than the state. */
  detail?: string;
}

export interface Metrics {
  /** One reading a metric, in order, for periods that start in [from, to). */
  read(metrics: Metric[], from: number, to: number): Promise<Reading[]>;
  alarms(names: string[]): Promise<Record<string, Alarm>>;
}
