# On a volume of its own, "percent: 100%, headroom: 0B" makes writes fail.
id: disk-fill
name: Orders with a nearly full log volume
owner: team-orders
target:
  app: orders
  instance: 1
faults:
  - type: disk-fill
    args: { path: /var/log, percent: 90%, duration: 20s }
observability:
  metrics: [orders-error-rate, orders-p99, orders-qps]
  assertion:
    - { metric: orders-error-rate, operator: "<", threshold: 0.05, for: 3s }
