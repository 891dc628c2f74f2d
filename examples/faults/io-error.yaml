# Change the process and the path to your own: the sandbox's shop keeps no files.
id: io-error
name: Orders when its log cannot be written
owner: team-orders
target:
  app: orders
  instance: 1
faults:
  - type: io-error
    args: { unit: orders, path: /var/log/orders, operations: [write], errno: ENOSPC, percent: 50%, duration: 1m }
observability:
  metrics: [orders-error-rate, orders-p99, orders-qps]
  assertion:
    - { metric: orders-error-rate, operator: "<", threshold: 0.05, for: 3s }
