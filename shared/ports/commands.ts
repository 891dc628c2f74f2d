import type { AgentPlan } from '../protocol/plan.ts';

export const HOSTS_PER_COMMAND = 50;

/** Run Command refused the whole call because of one host, and may not say which. */
export class UnknownHostError extends Error {}

/** Run Command refused the call for its rate, so nothing was sent. */
export class ThrottledError extends Error {}

export interface CommandResult {
  hostId: string;
  state: 'pending' | 'succeeded' | 'failed';
  /** Run Command's own status detail, such as `DeliveryTimedOut`. */
  detail: string;
  output: string;
}

export interface CommandReader {
  /** Eventually consistent: a host that is missing is still pending. */
  results(commandId: string): Promise<CommandResult[]>;
  /** The hosts among these whose SSM Agent is online. */
  online(hostIds: string[]): Promise<string[]>;
  /** Names the deployed agent and document version, so that a run keeps to one across a stack update. */
  currentRelease(): Promise<string>;
}

export interface AgentLauncher {
  /** One attempt, to the plan's hosts. Gives the command id. After any error but the two above, assume that it was sent. */
  launch(plan: AgentPlan, release: string): Promise<string>;
}

export interface Reverter {
  /** Gives the command id. Each host prints a `RevertLine`. */
  revert(request: { runId: string; step: number; hostIds: string[]; force: boolean }): Promise<string>;
}
