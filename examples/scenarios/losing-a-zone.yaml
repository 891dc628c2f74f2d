# For another zone: squall run losing-a-zone.yaml --var zone=us-east-1b
id: orders-losing-a-zone
name: Orders without one Availability Zone
description: The load balancer should drop the zone's hosts, and the other two zones should carry the load.
owner: team-orders
vars:
  zone: us-east-1a
target: { app: orders, zone: "${zone}", percent: 100 }
faults:
  - type: network-partition # spares Squall and the SSM Agent, so the hosts can still be told to stop
    args: { duration: 10m }
observability:
  metrics: [orders-requests]
  assertion:
    - { metric: orders-error-rate, operator: "<", threshold: 0.01, for: 3m }
    - { metric: orders-p99, operator: "<", baseline: +100%, for: 3m }
  notify: { on-failure: [oncall] }
rollback:
  recover-within: 10m
