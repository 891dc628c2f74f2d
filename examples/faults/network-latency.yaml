id: orders-network-latency
name: Orders on a slow network
description: Customers should still be served when one host answers late.
owner: team-orders
target:
  app: orders
  instance: 1
faults:
  - type: network-latency
    args: { latency: 200ms, jitter: 50ms, port: 8080, duration: 30s }
observability:
  metrics: [orders-error-rate, orders-p99, orders-qps]
  assertion:
    - { metric: orders-error-rate, operator: "<", threshold: 0.01, for: 5s }
rollback:
  recover-within: 30s
