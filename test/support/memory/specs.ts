export const errorRate = {
  name: 'errors',
  source: { kind: 'cloudwatch', namespace: 'Shop', name: 'Errors', dimensions: {}, stat: 'Average' },
  periodMs: 1000,
  lagMs: 1000,
  missing: 'unknown',
  traffic: false,
};

export const healthGuard = {
  kind: 'http',
  url: 'http://orders.internal/health',
  everyMs: 250,
  timeoutMs: 1000,
  failures: 2,
};

export function selector(amount, more = {}) {
  return { app: 'orders', labels: {}, amount, spread: 'any', ...more };
}

export function pause(durationMs = 5000) {
  return { type: 'process-pause', args: { process: 'shop' }, durationMs };
}

/** A validated template: one host of `orders` paused for 5 s, healthy while `errors` is below 0.01. */
export function specOf(changes = {}) {
  return {
    id: 'pause',
    mode: 'inject',
    targets: [selector({ instances: 1 })],
    triggers: [],
    blackouts: [],
    exclusiveWith: [],
    steps: [[pause()]],
    restMs: 1000,
    baselineMs: 5000,
    metrics: [errorRate],
    guards: [],
    assertions: [{ kind: 'threshold', metric: 'errors', operator: '<', threshold: 0.01, forMs: 0 }],
    notify: { onFailure: ['oncall'], onSuccess: [] },
    rollback: { timeoutMs: 20_000, forceKill: true, recoverWithinMs: 10_000, postVerify: [] },
    ...changes,
  };
}

export function scheduleOf(changes = {}) {
  const when = { cron: '0 3 * * *', expression: 'cron(0 3 * * ? *)', timezone: 'UTC' };
  return { ...when, startDeadlineMs: 300_000, retry: 0, concurrency: 'forbid', jitterMs: 0, ...changes };
}

export function requestFor(s, spec, changes = {}) {
  const now = s.clock.now();
  const trigger = { kind: 'manual', key: s.random.id(), at: now, by: 'alice' };
  return { spec, templateVersion: null, trigger, startAt: now, startBy: now + 300_000, queue: false, ...changes };
}
