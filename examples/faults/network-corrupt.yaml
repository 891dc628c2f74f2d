id: orders-network-corrupt
name: Orders on a faulty link
description: Damaged packets should be sent again without a customer noticing.
owner: team-orders
target:
  app: orders
  instance: 1
faults:
  - type: network-corrupt
    args: { percent: 5%, port: 8080, duration: 30s }
observability:
  metrics: [orders-error-rate, orders-p99, orders-qps]
  assertion:
    - { metric: orders-error-rate, operator: "<", threshold: 0.01, for: 5s }
rollback:
  recover-within: 30s
