# Change the process and the function to your own. The function is skipped, and its caller gets the value.
id: native-return
name: Orders when the cache always misses
owner: team-orders
target:
  app: orders
  instance: 1
faults:
  - type: native-return
    args: { process: pricing-engine, function: cache_lookup, value: nullptr, duration: 1m }
observability:
  metrics: [orders-error-rate, orders-p99, orders-qps]
  assertion:
    - { metric: orders-error-rate, operator: "<", threshold: 0.05, for: 3s }
