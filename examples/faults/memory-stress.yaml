# Takes memory until 80% is in use. "size: 512MiB" would take a fixed amount.
id: memory-stress
name: Orders short of memory
owner: team-orders
target:
  app: orders
  instance: 1
faults:
  - type: memory-stress
    args: { percent: 80%, headroom: 128MiB, duration: 20s }
observability:
  metrics: [orders-error-rate, orders-p99, orders-qps]
  assertion:
    - { metric: orders-error-rate, operator: "<", threshold: 0.05, for: 3s }
