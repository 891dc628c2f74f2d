import type { Notice } from '../notices/notice.ts';

export interface Outbox {
  /** Queues the notice, so that a channel that is down delays nothing. */
  notify(notice: Notice): Promise<void>;
  /** Puts an event with the source `squall` on the default bus. */
  publish(detailType: string, detail: object): Promise<void>;
}

export type GaugeName = 'SweeperHeartbeat' | 'QuarantinedTargets' | 'SelfCheckPassed' | 'SelfCheckFailed';

/** Squall's metrics about itself, which the stack's alarms watch. */
export interface Gauges {
  record(name: GaugeName, value: number): void;
}
