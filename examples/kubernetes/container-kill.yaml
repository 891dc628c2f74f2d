# For `squall sandbox up --kubernetes`. The pod has recovered once kubelet has started the container again.
id: orders-survives-a-pricing-crash
name: Orders survives a crash of its pricing sidecar
owner: team-orders
target: { cluster: sandbox, namespace: shop, app: orders, container: pricing, instance: 1 }
faults:
  - type: container-kill
    args: { duration: 10s }
observability:
  assertion:
    - { ready: deployment/orders, at-least: 75% }
rollback:
  recover-within: 1m
  post-verify:
    - { ready: deployment/orders }
