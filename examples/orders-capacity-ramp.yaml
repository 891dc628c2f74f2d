# Finds the capacity limit of the sandbox's shop, given three hosts or more. Each runs at half of its capacity,
# so the first step holds, the second fails, and the third never starts.
id: orders-capacity-ramp
name: How many hosts can orders lose?
description: Freezes the server on more and more hosts, until customers see errors.
owner: team-orders
target:
  app: orders
  ramp: [34, 75, 100]
faults:
  - type: process-pause
    args: { process: shop-orders, duration: 10s }
rest: 2s
observability:
  metrics: [orders-error-rate, orders-p99, orders-qps]
  assertion:
    - { metric: orders-error-rate, operator: "<", threshold: 0.01, for: 2s }
rollback:
  recover-within: 20s
