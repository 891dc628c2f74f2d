# Without its stock service the shop says that everything is sold out, with status 200. Only the replay notices.
# First: squall recordings upload examples/replay/browsing.har --name orders-browsing --app orders
id: wrong-answers
name: Orders give the right answers without the stock service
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
      duration: 1m
traffic:
  recording: orders-browsing
  to: http://orders.internal
  rate: 20/s
  timeout: 2s
observability:
  baseline: 3s
  assertion:
    - { metric: orders-error-rate, operator: "<", threshold: 0.05, for: 3s }
    - { metric: traffic-error-rate, operator: "<", threshold: 0.05, for: 3s }
    - { metric: traffic-match-rate, operator: ">", threshold: 0.95, for: 3s }
