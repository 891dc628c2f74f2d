# The run is inconclusive unless the service runs up against a limit. The sandbox's hosts have no disk.
id: disk-throttle
name: Orders on a slow disk
owner: team-orders
target:
  app: orders
  instance: 1
faults:
  - type: disk-throttle
    args: { unit: orders, path: /var/lib/orders, read: 2MiB/s, write: 1MiB/s, duration: 1m }
observability:
  metrics: [orders-error-rate, orders-p99, orders-qps]
  assertion:
    - { metric: orders-error-rate, operator: "<", threshold: 0.05, for: 3s }
