# Set the alarm below the scaling policy's target, so that this runs while there is still room.
id: orders-scale-out-on-an-alarm
name: Orders scales out when it gets busy
description: When load rises, adds more on a third of the hosts. The group should grow, and latency should hold.
owner: team-orders
target: { app: orders, percent: 33 }
triggers:
  - { on: alarm, alarm: orders-cpu-rising, cool-down: 7d }
faults:
  - type: cpu-stress
    args: { load: 90%, duration: 15m }
observability:
  guards:
    - http: http://orders.internal/health
  metrics: [orders-requests]
  assertion:
    - { metric: orders-p99, operator: "<", baseline: +50%, for: 5m }
  notify: { on-failure: [oncall] }
rollback:
  post-verify:
    - { metric: orders-hosts, operator: ">", threshold: 6 } # the group's usual size
