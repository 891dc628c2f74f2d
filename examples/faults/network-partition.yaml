id: orders-network-partition
name: Orders cut off from stock
description: A host that cannot reach the stock service should still take orders.
owner: team-orders
target:
  app: orders
  instance: 1
faults:
  - type: network-partition
    args: { peers: stock.internal, mode: drop, duration: 30s }
observability:
  metrics: [orders-error-rate, orders-p99, orders-qps]
  assertion:
    - { metric: orders-error-rate, operator: "<", threshold: 0.01, for: 5s }
rollback:
  recover-within: 30s
