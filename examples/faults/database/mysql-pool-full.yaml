# The target is the one host that holds the connections. Every client of the database feels the fault.
id: mysql-pool-full
name: Orders with five database connections
owner: team-orders
target:
  app: orders
  instance: 1
schedule:
  cron: 0 0 3 * * SUN # seconds come first: every Sunday at 03:00
  timezone: Asia/Shanghai
faults:
  - type: mysql-pool-full
    args: { target-db: orders-write, max-connections: 5, pool-wait-timeout: 10s, duration: 5m }
observability:
  assertion:
    - { metric: orders-error-rate, operator: "<", threshold: 0.05, for: 2m }
  notify:
    - on-failure: [oncall]
