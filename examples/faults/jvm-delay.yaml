# The other presets are jdbc, servlet and jedis. In place of a preset, give a class and a method.
id: jvm-delay
name: Orders with a slow stock service
owner: team-orders
target:
  app: orders
  instance: 1
faults:
  - type: jvm-delay
    args: { process: orders.jar, preset: dubbo, service: com.shop.Stock, side: consumer, delay: 800ms, duration: 1m }
observability:
  metrics: [orders-error-rate, orders-p99, orders-qps]
  assertion:
    - { metric: orders-error-rate, operator: "<", threshold: 0.05, for: 3s }
