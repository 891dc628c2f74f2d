# For `squall sandbox up --kubernetes`. The report says how long the Deployment was one pod short.
id: orders-survives-an-eviction
name: Orders survives an evicted pod
owner: team-orders
target: { cluster: sandbox, namespace: shop, app: orders, instance: 1 }
faults:
  - type: pod-kill
    args: { duration: 10s }
observability:
  metrics: [orders-qps]
  assertion:
    - { ready: deployment/orders, at-least: 75% }
    - { metric: orders-error-rate, operator: "<", threshold: 0.05, for: 3s }
rollback:
  recover-within: 1m
  post-verify:
    - { ready: deployment/orders }
