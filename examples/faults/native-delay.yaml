# Change the process and the function to your own. "nm -C PROGRAM" lists the functions.
id: native-delay
name: Orders with a slow pricing engine
owner: team-orders
target:
  app: orders
  instance: 1
faults:
  - type: native-delay
    args: { process: pricing-engine, function: "shop::price", delay: 100ms, percent: 20%, duration: 1m }
observability:
  metrics: [orders-error-rate, orders-p99, orders-qps]
  assertion:
    - { metric: orders-error-rate, operator: "<", threshold: 0.05, for: 3s }
