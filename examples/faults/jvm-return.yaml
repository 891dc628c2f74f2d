# The method does not run. The value is read as its return type.
id: jvm-return
name: Orders with a cache that always misses
owner: team-orders
target:
  app: orders
  instance: 1
faults:
  - type: jvm-return
    args: { process: orders.jar, class: com.shop.PriceCache, method: lookUp, value: "null", duration: 1m }
observability:
  metrics: [orders-error-rate, orders-p99, orders-qps]
  assertion:
    - { metric: orders-error-rate, operator: "<", threshold: 0.05, for: 3s }
