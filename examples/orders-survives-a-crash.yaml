# Passes against the sandbox's shop: the front door retries on the other hosts until the server is back.
id: orders-survives-a-crash
name: Orders survives a crashed server
description: When one host's server is killed, no customer should see an error.
owner: team-orders
vars:
  front-door: http://orders.internal
target:
  app: orders
  instance: 1
faults:
  - type: process-kill
    args: { process: shop-orders, duration: 5s }
observability:
  metrics: [orders-error-rate, orders-p99, orders-qps]
  guards:
    - { http: "${front-door}/health" }
  assertion:
    - { metric: orders-error-rate, operator: "<", threshold: 0.01, for: 2s }
rollback:
  recover-within: 20s
  post-verify:
    - { metric: orders-qps, operator: ">", threshold: 1 }
