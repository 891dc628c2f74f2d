# With no "exception", a preset throws what its library would: here java.sql.SQLException.
id: jvm-exception
name: Orders when a tenth of its reads fail
owner: team-orders
target:
  app: orders
  instance: 1
faults:
  - type: jvm-exception
    args: { process: orders.jar, preset: jdbc, statement: select, table: orders, percent: 10%, duration: 1m }
observability:
  metrics: [orders-error-rate, orders-p99, orders-qps]
  assertion:
    - { metric: orders-error-rate, operator: "<", threshold: 0.05, for: 3s }
