# The duration is how long the checks watch.
id: ec2-reboot
name: Orders with one instance rebooted
owner: team-orders
target:
  app: orders
  instance: 1
faults:
  - type: ec2-reboot
    args: { duration: 2m }
observability:
  metrics: [orders-error-rate, orders-p99, orders-qps]
  assertion:
    - { metric: orders-error-rate, operator: "<", threshold: 0.05, for: 3s }
rollback:
  recover-within: 5m
