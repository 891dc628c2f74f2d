preset: production
limits: { targets-per-run: 100 }
approval: other
blackouts: [{ days: mon-fri, from: "14:00", to: "17:00", timezone: Asia/Shanghai }]
page: oncall
channels:
  oncall: { dingtalk: /squall/oncall-webhook }
metrics:
  orders-p99: { namespace: Shop, name: Latency, dimensions: { Service: orders }, stat: p99 }
  orders-error-rate: { namespace: Shop, name: Errors, dimensions: { Service: orders }, stat: Average }
  orders-qps: { namespace: Shop, name: Requests, dimensions: { Service: orders }, stat: Sum }
apps:
  orders: { team: team-orders, deployments: [{ source: codedeploy, application: shop }] }
databases:
  orders-write: { host: orders-db.internal, credentials: /squall/orders-db }
