import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import type { ClusterAccess } from '../../shared/aws/eks.ts';

const SINCE = '2026-01-01T00:00:00Z';
const READY = ['Initialized', 'Ready', 'ContainersReady', 'PodScheduled'].map((type) => ({
  type,
  status: 'True',
  lastTransitionTime: SINCE,
}));
const many = <Item>(length: number, make: (index: number) => Item): Item[] =>
  Array.from({ length }, (_, index) => make(index));

/** With two containers and the bookkeeping that makes a real pod some 6 KB. */
function pod(index: number, nodes: number): object {
  const names = ['orders', 'proxy'];
  const container = (name: string): object => ({
    name,
    image: `registry.example/shop/${name}:1.2.3`,
    env: many(15, (at) => ({ name: `SETTING_${at}`, value: `the value of setting ${at}` })),
    resources: { requests: { cpu: '100m', memory: '128Mi' }, limits: { memory: '256Mi' } },
    readinessProbe: { httpGet: { path: '/health', port: 8080 }, periodSeconds: 5 },
    volumeMounts: [{ name: 'token', mountPath: '/var/run/secrets/kubernetes.io/serviceaccount', readOnly: true }],
  });
  const fieldsV1 = Object.fromEntries(many(35, (at) => [`f:field-${at}`, { '.': {}, 'f:name': {} }]));
  return {
    metadata: {
      name: `orders-5d8f7c9b6-${index}`,
      namespace: 'shop',
      uid: `uid-${index}`,
      labels: { app: 'orders', 'pod-template-hash': '5d8f7c9b6' },
      ownerReferences: [
        { apiVersion: 'apps/v1', kind: 'ReplicaSet', name: 'orders-5d8f7c9b6', uid: 'rs', controller: true },
      ],
      managedFields: ['kube-controller-manager', 'kubelet'].map((manager) => ({ manager, time: SINCE, fieldsV1 })),
    },
    spec: { nodeName: `node-${index % nodes}`, containers: names.map(container) },
    status: {
      phase: 'Running',
      podIP: `10.1.${index >> 8}.${index & 255}`,
      conditions: READY,
      containerStatuses: names.map((name) => ({
        name,
        containerID: `containerd://${`${index}${name}`.padStart(64, '0')}`,
        state: { running: { startedAt: SINCE } },
      })),
    },
  };
}

/** Serves a cluster's lists over TLS on loopback, in pages, with one node for each instance. */
export async function standInCluster(
  pods: number,
  instanceIds: string[],
): Promise<{ access: ClusterAccess; close(): void }> {
  const node = (id: string, index: number): object => ({
    metadata: { name: `node-${index}` },
    spec: { providerID: `aws:///us-east-1${'abc'[index % 3]}/${id}` },
    status: {
      conditions: READY,
      images: many(50, (at) => ({ names: [`registry.example/image-${at}@sha256:${'0'.repeat(64)}`] })),
    },
  });
  const lists: Record<string, object[]> = {
    namespaces: [{ metadata: { name: 'shop', labels: { squall: 'inject' } } }],
    nodes: instanceIds.map(node),
    pods: many(pods, (index) => pod(index, instanceIds.length)),
    deployments: [
      { metadata: { name: 'orders' }, spec: { replicas: pods }, status: { replicas: pods, updatedReplicas: pods } },
    ],
  };
  const texts = new Map(
    Object.entries(lists).map(([kind, items]) => [kind, items.map((item) => JSON.stringify(item))]),
  );
  const making =
    'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout - -subj /CN=bench -addext subjectAltName=IP:127.0.0.1';
  const pem = execFileSync('openssl', making.split(' '), { encoding: 'utf8', stdio: ['ignore', 'pipe', 'ignore'] });
  const server = createServer({ key: pem, cert: pem }, (request, response) => {
    const { pathname, searchParams } = new URL(request.url ?? '', 'https://cluster');
    const items = texts.get(pathname.split('/').at(-1) ?? '') ?? [];
    const from = Number(searchParams.get('continue'));
    const to = from + Number(searchParams.get('limit') ?? items.length);
    const metadata = JSON.stringify(to < items.length ? { continue: String(to) } : {});
    response
      .setHeader('content-type', 'application/json')
      .end(`{"metadata":${metadata},"items":[${items.slice(from, to)}]}`);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const endpoint = `https://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { access: { endpoint, authority: pem, token: 'bench' }, close: () => server.close().closeAllConnections() };
}
