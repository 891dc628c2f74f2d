# The server keeps its port open and answers nothing, as in a long garbage collection.
id: process-pause
name: Orders with a frozen server
owner: team-orders
target:
  app: orders
  instance: 1
faults:
  - type: process-pause
    args: { process: shop-orders, duration: 5s }
observability:
  metrics: [orders-error-rate, orders-p99, orders-qps]
  assertion:
    - { metric: orders-error-rate, operator: "<", threshold: 0.05, for: 3s }
