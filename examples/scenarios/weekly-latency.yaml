id: orders-weekly-latency
name: Orders with a slow stock service
description: Calls to stock should time out and fall back to the cache, without errors.
owner: team-orders
target: { app: orders, instance: 2, spread: across-zones }
schedule:
  cron: 0 10 * * TUE # in working hours, when someone can look
  timezone: Europe/Berlin
faults:
  - type: network-latency
    args: { latency: 800ms, jitter: 100ms, peers: [{ app: stock }], duration: 5m }
observability:
  guards:
    - http: http://orders.internal/health
  metrics: [orders-requests]
  assertion:
    - { metric: orders-error-rate, operator: "<", threshold: 0.01, for: 2m }
    - { metric: orders-p99, operator: "<", baseline: +50%, for: 2m }
  notify: { on-failure: [oncall] }
