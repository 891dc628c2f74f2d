/** The default squall.yaml for a user's own services. `staging` allows a fault on every host of a service. */
const SERVICES_POLICY = `preset: staging
approval: self
page: oncall
channels:
  oncall: { sns: "arn:aws:sns:us-east-1:000000000000:oncall" }
`;

/** The default squall.yaml for the shop. */
export const SANDBOX_POLICY = `${SERVICES_POLICY}metrics:
  orders-error-rate: { namespace: Shop, name: Errors, dimensions: { Service: orders }, stat: Average, period: 1s, lag: 2s }
  orders-p99: { namespace: Shop, name: Latency, dimensions: { Service: orders }, stat: p99, period: 1s, lag: 2s }
  orders-qps: { namespace: Shop, name: Requests, dimensions: { Service: orders }, stat: Sum, period: 1s, lag: 2s, traffic: true }
apps:
  orders: { team: team-orders, deployments: [{ source: codedeploy, application: shop }] }
`;

export function sandboxPolicy(clusters: string[], hasUserServices = false): string {
  // The cluster always runs the shop.
  if (clusters.length > 0) return `${SANDBOX_POLICY}clusters: [${clusters.join(', ')}]\n`;
  return hasUserServices ? SERVICES_POLICY : SANDBOX_POLICY;
}
