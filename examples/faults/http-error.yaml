# The stock service seems to be overloaded. Orders should go on selling without it.
id: http-error
name: Orders when the stock service answers 503
owner: team-orders
target:
  app: orders
  instance: 1
faults:
  - type: http-error
    args:
      direction: outbound
      port: 80
      header: "host: stock.internal"
      status: 503
      response-header: "retry-after: 5"
      duration: 20s
observability:
  metrics: [orders-error-rate, orders-p99, orders-qps]
  assertion:
    - { metric: orders-error-rate, operator: "<", threshold: 0.05, for: 3s }
