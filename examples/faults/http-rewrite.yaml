# The stock service says that everything is sold out. The status stays 200, so no metric shows it.
id: http-rewrite
name: Orders when the stock service is wrong
owner: team-orders
target:
  app: orders
  instance: 1
faults:
  - type: http-rewrite
    args:
      direction: outbound
      port: 80
      header: "host: stock.internal"
      body: '{"left":0}'
      duration: 20s
observability:
  metrics: [orders-error-rate, orders-p99, orders-qps]
  assertion:
    - { metric: orders-error-rate, operator: "<", threshold: 0.05, for: 3s }
