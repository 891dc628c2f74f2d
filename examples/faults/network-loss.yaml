id: orders-network-loss
name: Orders on a lossy network
description: Bursts of packet loss on one host should cost time, not orders.
owner: team-orders
target:
  app: orders
  instance: 1
faults:
  - type: network-loss
    args: { percent: 5%, correlation: 25%, port: 8080, duration: 30s }
observability:
  metrics: [orders-error-rate, orders-p99, orders-qps]
  assertion:
    - { metric: orders-error-rate, operator: "<", threshold: 0.01, for: 5s }
rollback:
  recover-within: 30s
