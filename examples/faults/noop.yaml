# Goes through every stage of a run and harms nothing.
id: noop
name: A run with no fault
owner: team-orders
target:
  app: orders
  instance: 1
faults:
  - type: noop
    args: { duration: 5s }
observability:
  metrics: [orders-error-rate, orders-p99, orders-qps]
  assertion:
    - { metric: orders-error-rate, operator: "<", threshold: 0.05, for: 3s }
