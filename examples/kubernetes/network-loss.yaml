# For `squall sandbox up --kubernetes`. Any host fault is aimed at pods in the same way.
id: orders-with-a-pod-cut-off
name: Orders survives a pod without a network
owner: team-orders
target:
  cluster: sandbox
  namespace: shop
  workload: deployment/orders
  expressions: [{ key: canary, operator: DoesNotExist }]
  percent: 25
faults:
  - type: network-loss
    args: { percent: 100, duration: 10s }
observability:
  metrics: [orders-qps]
  assertion:
    - { metric: orders-error-rate, operator: "<", threshold: 0.05, for: 3s }
rollback:
  recover-within: 1m
  post-verify:
    - { ready: deployment/orders }
