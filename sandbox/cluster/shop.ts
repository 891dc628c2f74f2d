import { IMAGES } from './images.ts';

export const ORDERS_PORT = 8080;
const PRICING_PORT = 8081;
// Small heaps and no helper threads, because a sandbox runs many of these.
export const NODE_OPTIONS = '--max-semi-space-size=1 --v8-pool-size=1';
export const SHOP_PODS = 4;
export const SHOP_NAMESPACE = 'shop';
const POD_STOCK_URL = 'http://stock.shop.internal';

function container(name: string, settings: object): object {
  return {
    name,
    image: IMAGES.shop,
    args: ['node', '/shop.mjs', name],
    env: Object.entries({ SHOP: JSON.stringify(settings), NODE_OPTIONS }).map(([name, value]) => ({ name, value })),
    resources: { requests: { cpu: '50m', memory: '32Mi' }, limits: { memory: '256Mi' } },
    terminationMessagePolicy: 'FallbackToLogsOnError',
    volumeMounts: [{ name: 'node', mountPath: '/bin/node', readOnly: true }],
  };
}

/** The demo shop's namespace, opted in, with the same two programs in each pod as on each shop host. */
export function shopManifest(): object {
  const labels = { app: 'orders' };
  const metadata = { name: 'orders', namespace: SHOP_NAMESPACE, labels };
  const pricingUrl = `http://127.0.0.1:${PRICING_PORT}`;
  const pod = {
    dnsPolicy: 'Default',
    automountServiceAccountToken: false,
    terminationGracePeriodSeconds: 1,
    volumes: [{ name: 'node', hostPath: { path: process.execPath, type: 'File' } }],
    containers: [
      {
        ...container('orders', { address: '0.0.0.0', port: ORDERS_PORT, pricingUrl, stockUrl: POD_STOCK_URL }),
        readinessProbe: { httpGet: { path: '/health', port: ORDERS_PORT }, periodSeconds: 1, failureThreshold: 2 },
      },
      container('pricing', { address: '127.0.0.1', port: PRICING_PORT }),
    ],
  };
  const apiGroup = 'rbac.authorization.k8s.io';
  const items = [
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name: SHOP_NAMESPACE, labels: { squall: 'inject' } } },
    {
      apiVersion: `${apiGroup}/v1`,
      kind: 'RoleBinding',
      metadata: { name: 'squall', namespace: SHOP_NAMESPACE },
      roleRef: { apiGroup, kind: 'ClusterRole', name: 'squall-evict' },
      subjects: [{ apiGroup, kind: 'Group', name: 'squall:evict' }],
    },
    {
      apiVersion: 'apps/v1',
      kind: 'Deployment',
      metadata,
      spec: { replicas: SHOP_PODS, selector: { matchLabels: labels }, template: { metadata: { labels }, spec: pod } },
    },
    {
      apiVersion: 'v1',
      kind: 'Service',
      metadata,
      spec: { selector: labels, ports: [{ port: 80, targetPort: ORDERS_PORT }] },
    },
  ];
  return { apiVersion: 'v1', kind: 'List', items };
}
