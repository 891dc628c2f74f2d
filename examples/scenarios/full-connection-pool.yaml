id: orders-full-connection-pool
name: Orders with five database connections
description: Requests should queue for a connection or fail fast, and the pool should refill afterwards.
owner: team-orders
target: { app: orders, instance: 1 } # holds the connections; every client of the database feels it
faults:
  - type: mysql-pool-full
    args: { target-db: orders-write, max-connections: 5, duration: 5m }
observability:
  guards:
    - http: http://orders.internal/health
  metrics: [orders-requests]
  assertion:
    - { metric: orders-error-rate, operator: "<", threshold: 0.05, for: 2m }
  notify: { on-failure: [oncall] }
rollback:
  post-verify:
    - { metric: orders-error-rate, operator: "<", threshold: 0.01 }
