# The deployment that the templates in this folder are written for.
preset: production
limits: { service-percent: 34%, fleet-percent: 34% } # one zone of three
page: oncall
channels:
  oncall: { slack: /squall/oncall-webhook }
metrics:
  orders-p99:
    namespace: AWS/ApplicationELB
    name: TargetResponseTime
    dimensions: &balancer { LoadBalancer: app/orders/50dc6c495c0c9188 }
    stat: p99
  orders-requests: &requests { namespace: AWS/ApplicationELB, name: RequestCount, dimensions: *balancer, stat: Sum }
  orders-error-rate:
    # Dead hosts raise only the balancer's own 5xx, and RequestCount omits requests for which no target was chosen.
    expression: (FILL(target5xx, 0) + FILL(elb5xx, 0)) / (FILL(requests, 0) + FILL(elb5xx, 0))
    using:
      target5xx: { <<: *requests, name: HTTPCode_Target_5XX_Count }
      elb5xx: { <<: *requests, name: HTTPCode_ELB_5XX_Count }
      requests: *requests
  orders-hosts:
    namespace: AWS/AutoScaling
    name: GroupInServiceInstances
    dimensions: { AutoScalingGroupName: orders }
    stat: Minimum
apps:
  orders: { team: team-orders, deployments: [{ source: codedeploy, application: shop }] }
databases:
  orders-write: { host: orders-db.internal, credentials: /squall/orders-db }
