id: orders-network-duplicate
name: Orders with doubled packets
description: Packets that arrive twice should change nothing.
owner: team-orders
target:
  app: orders
  instance: 1
faults:
  - type: network-duplicate
    args: { percent: 20%, port: 8080, duration: 30s }
observability:
  metrics: [orders-error-rate, orders-p99, orders-qps]
  assertion:
    - { metric: orders-error-rate, operator: "<", threshold: 0.01, for: 5s }
rollback:
  recover-within: 30s
