id: orders-network-bandwidth
name: Orders on a narrow link
description: The other hosts should take over from one whose link is full.
owner: team-orders
target:
  app: orders
  instance: 1
faults:
  - type: network-bandwidth
    args: { rate: 16kbit/s, local-port: 8080, duration: 30s }
observability:
  metrics: [orders-error-rate, orders-p99, orders-qps]
  assertion:
    - { metric: orders-error-rate, operator: "<", threshold: 0.01, for: 5s }
rollback:
  recover-within: 30s
