# Fails in the sandbox, whose one node leaves the pods nowhere to go. Opt that node in first:
#   squall sandbox kubectl -- label nodes --all squall=inject
id: orders-survives-a-drain
name: Orders survives a drained node
owner: team-orders
target: { cluster: sandbox, kind: node, instance: 1 }
faults:
  - type: node-drain
    args: { duration: 30s }
observability:
  assertion:
    - { ready: deployment/orders, namespace: shop, at-least: 50%, for: 3s }
rollback:
  recover-within: 1m
