# Squall does not restart the server: the run fails unless its supervisor does.
id: process-kill
name: Orders with a crashed server
owner: team-orders
target:
  app: orders
  instance: 1
faults:
  - type: process-kill
    args: { process: shop-orders, signal: KILL, duration: 10s }
observability:
  metrics: [orders-error-rate, orders-p99, orders-qps]
  assertion:
    - { metric: orders-error-rate, operator: "<", threshold: 0.05, for: 3s }
rollback:
  recover-within: 30s
