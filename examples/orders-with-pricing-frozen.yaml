# Fails against the sandbox's shop, and is rolled back long before its minute is up. Orders has no fallback for
# its pricing sidecar, and /health does not look at it, so the front door keeps sending customers to the bad host.
id: orders-with-pricing-frozen
name: Orders with one host's pricing frozen
description: When one host's pricing sidecar hangs, the other hosts should take its customers.
owner: team-orders
target:
  app: orders
  instance: 1
faults:
  - type: process-pause
    args: { process: shop-pricing, duration: 1m }
observability:
  metrics: [orders-error-rate, orders-p99, orders-qps]
  assertion:
    - { metric: orders-error-rate, operator: "<", threshold: 0.01, for: 2s }
rollback:
  recover-within: 20s
