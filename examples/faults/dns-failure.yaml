id: orders-dns-failure
name: Orders without DNS
description: A host whose look-ups fail should still take orders.
owner: team-orders
target:
  app: orders
  instance: 1
faults:
  - type: dns-failure
    args: { domains: "*.internal", error: servfail, duration: 30s }
observability:
  metrics: [orders-error-rate, orders-p99, orders-qps]
  assertion:
    - { metric: orders-error-rate, operator: "<", threshold: 0.01, for: 5s }
rollback:
  recover-within: 30s
