# Uses nearly every key of a template at once.
id: orders-latency-weekly
name: Orders under a slow network
description: Checkout should fall back to the cache.
owner: team-orders
mode: inject
target:
  - app: orders
    labels: { version: v2.3.1 }
    zone: us-east-1a
    instance: 2
schedule:
  cron: 0 3 * * 0
  timezone: Asia/Shanghai
  start-deadline: 20m
  timeout: 30m
  retry: 2
  concurrency-policy: Forbid
  history-limit: 20
  blackouts: [{ days: mon-fri, from: "10:00", to: "12:00" }]
triggers:
  - { on: deploy, source: codedeploy, application: shop, settle: 5m }
  - { on: alarm, alarm: orders-cpu-high }
exclusive-with: [payments-pool-full]
faults:
  - type: network-latency
    args: { latency: 800ms, jitter: 100ms, port: 8080, target-process: java, duration: 5m }
  - type: cpu-stress
    args: { load: 90%, duration: 2m }
traffic: { recording: orders-evening, to: "http://orders.internal", rate: 50/s }
rest: 30s
observability:
  baseline: 5m
  metrics: [orders-p99, orders-error-rate, orders-qps]
  guards:
    - { http: "http://orders.internal/health", every: 250ms, failures: 2 }
  assertion:
    - { metric: orders-error-rate, operator: "<", threshold: 0.01, for: 3m }
    - { metric: orders-p99, operator: "<", baseline: +20%, for: 1m }
  notify:
    - on-failure: [oncall]
    - on-success: []
rollback:
  strategy: auto-revert
  timeout-seconds: 60
  force-kill: true
  recover-within: 5m
  post-verify:
    - { metric: orders-qps, operator: ">", threshold: 500 }
expires: 2027-06-30
