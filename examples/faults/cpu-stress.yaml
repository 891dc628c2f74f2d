# Leave out "cores" to load all of them.
id: cpu-stress
name: Orders with a busy core
owner: team-orders
target:
  app: orders
  instance: 1
faults:
  - type: cpu-stress
    args: { cores: 1, load: 80%, duration: 20s }
observability:
  metrics: [orders-error-rate, orders-p99, orders-qps]
  assertion:
    - { metric: orders-error-rate, operator: "<", threshold: 0.05, for: 3s }
