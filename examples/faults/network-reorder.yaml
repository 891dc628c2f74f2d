id: orders-network-reorder
name: Orders with packets out of order
description: Packets that overtake each other should change nothing.
owner: team-orders
target:
  app: orders
  instance: 1
faults:
  - type: network-reorder
    args: { percent: 25%, latency: 20ms, port: 8080, duration: 30s }
observability:
  metrics: [orders-error-rate, orders-p99, orders-qps]
  assertion:
    - { metric: orders-error-rate, operator: "<", threshold: 0.01, for: 5s }
rollback:
  recover-within: 30s
