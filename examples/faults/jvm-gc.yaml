# Each collection is a full one, which most collectors stop the application for.
id: jvm-gc
name: Orders under frequent collections
owner: team-orders
target:
  app: orders
  instance: 1
faults:
  - type: jvm-gc
    args: { process: orders.jar, interval: 2s, duration: 1m }
observability:
  metrics: [orders-error-rate, orders-p99, orders-qps]
  assertion:
    - { metric: orders-error-rate, operator: "<", threshold: 0.05, for: 3s }
