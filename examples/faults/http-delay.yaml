# The pricing sidecar is slow, but within the 600 ms that orders waits for it.
id: http-delay
name: Orders with slow pricing
owner: team-orders
target:
  app: orders
  instance: 1
faults:
  - type: http-delay
    args:
      port: 8081
      delay: 200ms
      jitter: 50ms
      duration: 20s
observability:
  metrics: [orders-error-rate, orders-p99, orders-qps]
  assertion:
    - { metric: orders-error-rate, operator: "<", threshold: 0.05, for: 3s }
