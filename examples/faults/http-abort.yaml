# Half of one host's calls to the stock service lose their answer. Customers should see no errors.
id: http-abort
name: Orders when the stock service drops connections
owner: team-orders
target:
  app: orders
  instance: 1
faults:
  - type: http-abort
    args:
      direction: outbound
      port: 80
      header: "host: stock.internal"
      percent: 50%
      at: response
      duration: 20s
observability:
  metrics: [orders-error-rate, orders-p99, orders-qps]
  assertion:
    - { metric: orders-error-rate, operator: "<", threshold: 0.05, for: 3s }
