# For `squall sandbox up --kubernetes`. The pod stays where it is, frozen and cut off, and its node brings it back.
id: orders-with-a-failed-pod
name: Orders survives an unavailable pod
owner: team-orders
target: { cluster: sandbox, namespace: shop, app: orders, instance: 1 }
faults:
  - type: pod-failure
    args: { duration: 10s }
observability:
  metrics: [orders-qps]
  assertion:
    - { ready: deployment/orders, at-least: 75% }
rollback:
  recover-within: 1m
  post-verify:
    - { ready: deployment/orders }
