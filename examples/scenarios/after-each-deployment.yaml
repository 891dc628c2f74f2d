id: orders-after-each-deployment
name: Each release of orders survives a crash
description: systemd should restart the new version, and customers should not notice.
owner: team-orders
target: { app: orders, instance: 1 }
triggers:
  - { on: deploy, source: codedeploy, application: shop, settle: 5m }
faults:
  - type: process-kill
    args: { unit: orders, duration: 3m }
observability:
  metrics: [orders-requests]
  assertion:
    - { metric: orders-error-rate, operator: "<", threshold: 0.01, for: 2m }
  notify: { on-failure: [oncall] }
