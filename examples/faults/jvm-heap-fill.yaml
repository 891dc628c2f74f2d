# The host has recovered only once the heap is back where it was.
id: jvm-heap-fill
name: Orders with a nearly full heap
owner: team-orders
target:
  app: orders
  instance: 1
faults:
  - type: jvm-heap-fill
    args: { process: orders.jar, percent: 85%, duration: 1m }
observability:
  metrics: [orders-error-rate, orders-p99, orders-qps]
  assertion:
    - { metric: orders-error-rate, operator: "<", threshold: 0.05, for: 3s }
