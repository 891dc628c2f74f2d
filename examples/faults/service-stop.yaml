# Needs systemd, which the sandbox's hosts do not run.
id: service-stop
name: Orders with one service stopped
owner: team-orders
target:
  app: orders
  instance: 1
faults:
  - type: service-stop
    args: { unit: orders.service, duration: 1m }
observability:
  metrics: [orders-error-rate, orders-p99, orders-qps]
  assertion:
    - { metric: orders-error-rate, operator: "<", threshold: 0.05, for: 3s }
rollback:
  recover-within: 2m
