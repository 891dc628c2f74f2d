import { canHarm } from '../faults/catalogue.ts';
import { getProbeTimeoutMs } from '../protocol/probes.ts';
import { probesOwnHost } from '../run/duties.ts';
import type { Guard, Template } from '../template/template.ts';
import { formatDuration } from '../units/duration.ts';

export interface GuardProblem {
  /** An index into `template.guards`. */
  index: number;
  severity: 'error' | 'warning';
  message: string;
  remedy: string;
}

const getTripTimeMs = ({ failures, everyMs }: Guard): number => failures * everyMs;

/** Guards that cannot trip, or cannot detect a hang, within a step. Returns at most one problem for each guard. */
export function findGuardTimingProblems({ steps, guards, assertions }: Template): GuardProblem[] {
  const durationsMs = steps
    .filter((faults) => faults.some(({ type }) => canHarm(type)))
    .map((faults) => Math.max(...faults.map(({ durationMs }) => durationMs)));
  if (durationsMs.length === 0) return [];
  // A check that can fail within the shortest step can fail within every step.
  const durationMs = Math.min(...durationsMs);
  const step = `a step of ${formatDuration(durationMs)}`;
  const hasEffectiveCheck =
    guards.some((guard) => getTripTimeMs(guard) <= durationMs) || assertions.some(({ forMs }) => forMs <= durationMs);

  return guards.flatMap((guard, index): GuardProblem[] => {
    const [tripTimeMs, timeoutMs] = [getTripTimeMs(guard), getProbeTimeoutMs(guard)];
    const settings = `failures=${guard.failures} × every=${formatDuration(guard.everyMs)}`;
    if (tripTimeMs > durationMs) {
      const tripTime = formatDuration(tripTimeMs);
      const message = `the guard can never trip within ${step}: ${settings} is ${tripTime}`;
      const remedy = `Lower "every" or "failures", or let the fault last at least ${formatDuration(tripTimeMs + timeoutMs)}.`;
      return [{ index, severity: hasEffectiveCheck ? 'warning' : 'error', message, remedy }];
    }
    if (tripTimeMs + timeoutMs <= durationMs) return [];
    const total = formatDuration(tripTimeMs + timeoutMs);
    const message = `the guard cannot detect a hang within ${step}: ${settings} + timeout=${formatDuration(timeoutMs)} is ${total}`;
    const remedy = `Lower "timeout", "every" or "failures", or let the fault last at least ${total}.`;
    return [{ index, severity: 'warning', message, remedy }];
  });
}

/** Faults after which the server on `port` or `local-port` serves nobody. */
const OUTAGE_FAULT_TYPES = ['process-pause', 'process-kill', 'network-partition'];

/** Guards on the very server that a step takes down. They trip even when other replicas serve every client. */
export function findGuardsOnFaultedPorts({ steps, guards }: Template): GuardProblem[] {
  return guards.flatMap((guard, index): GuardProblem[] => {
    const port = guard.kind === 'http' && probesOwnHost(guard) && /^\w+:\/\/[^/]*:(\d+)/.exec(guard.url)?.[1];
    const fault = steps
      .flat()
      .find(
        ({ type, args }) =>
          OUTAGE_FAULT_TYPES.includes(type) && !args.peers && String(args.port ?? args['local-port']) === port,
      );
    if (!fault) return [];
    const message = `the guard probes port ${port} of the target, which ${fault.type} takes down, so it trips even if other replicas serve every client`;
    return [
      {
        index,
        severity: 'warning',
        message,
        remedy: 'Guard the URL that clients request, such as that of the load balancer.',
      },
    ];
  });
}
