# Small requests use up the disk's operations. The path must be on a disk, which the sandbox's hosts lack.
id: disk-io-stress
name: Orders on a busy disk
owner: team-orders
target:
  app: orders
  instance: 1
faults:
  - type: disk-io-stress
    args: { path: /var/lib, mode: both, workers: 4, block-size: 16KiB, duration: 1m }
observability:
  metrics: [orders-error-rate, orders-p99, orders-qps]
  assertion:
    - { metric: orders-error-rate, operator: "<", threshold: 0.05, for: 3s }
