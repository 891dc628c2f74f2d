import type { CoreV1Event, V1ContainerStatus, V1Pod } from '@kubernetes/client-node';

/** The reasons for which a container waits during a normal start. */
const STARTING_REASONS = ['ContainerCreating', 'PodInitializing'];

function describeContainerFailure({ state, lastState }: V1ContainerStatus): string | undefined {
  const exit = state?.terminated ?? lastState?.terminated;
  // With terminationMessagePolicy FallbackToLogsOnError, `message` is the end of the container's output.
  if (exit) return `exited with code ${exit.exitCode} (${exit.reason}). Output:\n${exit.message?.trim() || '(none)'}`;
  const { reason, message = '' } = state?.waiting ?? {};
  return reason && !STARTING_REASONS.includes(reason) ? `cannot start (${reason}): ${message}` : undefined;
}

/** Describes the first pod that was evicted, or that has a container that exited or cannot start. */
export function findPodFailure(pods: V1Pod[]): string | undefined {
  for (const { metadata, status } of pods) {
    const pod = `${metadata?.namespace}/${metadata?.name}`;
    if (status?.phase === 'Failed' && status.reason) return `Pod ${pod} failed (${status.reason}): ${status.message}`;
    for (const container of status?.containerStatuses ?? []) {
      const failure = describeContainerFailure(container);
      if (failure) return `Container ${container.name} of pod ${pod} ${failure}`;
    }
  }
  return undefined;
}

/** One line for each distinct warning. These explain a pod that stays pending, such as a failed scheduling or mount. */
export function formatWarnings(events: CoreV1Event[]): string[] {
  const warnings = events.filter(({ type }) => type === 'Warning');
  return [...new Set(warnings.map(({ reason, message }) => `${reason}: ${message}`))];
}
