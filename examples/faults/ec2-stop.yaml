# An instance in an Auto Scaling group is replaced while it is stopped.
id: ec2-stop
name: Orders with one instance stopped
owner: team-orders
target:
  app: orders
  instance: 1
faults:
  - type: ec2-stop
    args: { duration: 2m }
observability:
  metrics: [orders-error-rate, orders-p99, orders-qps]
  assertion:
    - { metric: orders-error-rate, operator: "<", threshold: 0.05, for: 3s }
rollback:
  recover-within: 5m
