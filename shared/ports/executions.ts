/** One state machine execution a run, named by the run's id. */
export interface Executions {
  /**
   * Starting the same run again does nothing. With `stop`, a second execution named `<runId>-stop` ends a stopped run
   * whose own execution sits in a Wait, which nothing can interrupt.
   */
  start(runId: string, purpose?: 'stop'): Promise<void>;
  /** Eventually consistent. */
  state(runId: string): Promise<'running' | 'ended' | 'missing'>;
}
