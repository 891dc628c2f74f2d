# Keeps a sample of the evening's requests, with their calls to pricing, for experiments to replay at night.
id: traffic-record
name: Record the orders service
owner: team-orders
target:
  app: orders
  instance: 1
faults:
  - type: traffic-record
    args:
      name: orders-evening
      port: 8080
      dependency-port: 8081
      sample: 50%
      duration: 20s
observability:
  metrics: [orders-error-rate, orders-p99, orders-qps]
  assertion:
    - { metric: orders-error-rate, operator: "<", threshold: 0.05, for: 3s }
