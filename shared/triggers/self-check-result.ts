import type { Uses } from '../ports/services.ts';
import type { Key } from '../ports/table.ts';
import type { RunView } from '../run/run.ts';
import { formatDuration } from '../units/duration.ts';

export const SELF_CHECK_ID = 'squall-self-check';
export const LATEST_SELF_CHECK: Key = { partition: 'self-check', sort: 'latest' };

/** A template's default `start-deadline`: any later, and real slots are being skipped. */
const MOST_LATENESS_MS = 300_000;

export interface SelfCheckResult {
  format: 1;
  at: number;
  runId: string | null;
  hostId: string | null;
  /** Empty when it passed. */
  problems: string[];
}

/** `release` names the agent that the stack ships. */
export function selfCheckProblems(view: RunView, release: string): string[] {
  const problems: string[] = [];
  const latenessMs = view.createdAt - view.trigger.at;
  if (latenessMs > MOST_LATENESS_MS) problems.push(`Its tick arrived ${formatDuration(latenessMs)} late`);
  const [host] = Object.values(view.steps[0]?.hosts ?? {});
  if (host?.ended?.cause !== 'duration' || view.verdict === 'error') {
    problems.push(`The run did not go its full course: ${view.reason}`);
  } else if (!host.agentVersion || !release.includes(host.agentVersion)) {
    problems.push(`The host ran agent ${host.agentVersion ?? 'of no known version'}, but the stack ships ${release}`);
  }
  if (view.cleanup !== 'confirmed') problems.push('Clean-up was not confirmed');
  return problems;
}

/** The stack's alarms watch the two gauges, and page. The notice says what went wrong. */
export async function recordSelfCheck(
  s: Uses<'gauges' | 'outbox'>,
  result: Omit<SelfCheckResult, 'format'>,
): Promise<void> {
  await s.table.put<SelfCheckResult>(LATEST_SELF_CHECK, { format: 1, ...result });
  const passed = result.problems.length === 0;
  s.gauges.record(passed ? 'SelfCheckPassed' : 'SelfCheckFailed', 1);
  if (passed) return;
  await s.outbox.notify({
    id: `self-check-${result.at}`,
    channels: [],
    page: false,
    subject: "Squall's self-check failed",
    text: `${result.problems.join('. ')}. To find the cause: squall doctor`,
    runId: result.runId ?? undefined,
  });
}
