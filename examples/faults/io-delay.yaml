# Change the process and the path to your own: the sandbox's shop keeps no files.
id: io-delay
name: Orders with slow commits
owner: team-orders
target:
  app: orders
  instance: 1
faults:
  - type: io-delay
    args: { unit: orders, path: /var/lib/orders, operations: [sync], delay: 200ms, duration: 1m }
observability:
  metrics: [orders-error-rate, orders-p99, orders-qps]
  assertion:
    - { metric: orders-error-rate, operator: "<", threshold: 0.05, for: 3s }
