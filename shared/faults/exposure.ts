import type { Exposure } from '../protocol/exposure.ts';

/** The exposure of a fault that affects its whole target or none of it. */
export function getTargetExposure(isAffected: boolean): Exposure {
  return { affected: isAffected ? 1 : 0, eligible: 1, unit: 'targets' };
}

/**
 * Marks an injected fault whose effect is not measurable yet, such as a stressor that is starting. It can already
 * cause a breach, which must not be judged unrelated.
 */
export function markPending(exposure: Exposure, pendingCount = 1): Exposure {
  return exposure.affected > 0 || pendingCount === 0 ? exposure : { ...exposure, excluded: pendingCount };
}
