import { writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { CoreV1EventList, V1EndpointSliceList, V1PodList } from '@kubernetes/client-node';
import { packagePath } from '../../shared/package-path.ts';
import type { Identity } from '../hosts/identity.ts';
import type { Machine } from '../hosts/machine.ts';
import type { Settings } from '../hosts/protocol.ts';
import { shell } from '../hosts/tools.ts';
import type { Backend } from '../shop/balancer.ts';
import { type ApiServer, START_LIMIT_MS, startApiServer } from './api-server.ts';
import { startPodFrontDoor } from './front-door.ts';
import { buildImages } from './images.ts';
import { startNodeOn } from './node.ts';
import { adminConfigFile, clusterFolder, podRange, SERVICE_RANGE } from './places.ts';
import { findPodFailure, formatWarnings } from './pod-status.ts';
import { ORDERS_PORT, SHOP_NAMESPACE, SHOP_PODS, shopManifest } from './shop.ts';

const FOLLOW_PODS_MS = 500;
const POLL_INTERVAL_MS = 200;

export interface Cluster {
  /** To be called each time that a node's host has booted. */
  join(machine: Machine, host: Identity): void;
  /** Resolves once the shop's pods answer. */
  openShop(): Promise<void>;
}

async function readyPods(api: ApiServer): Promise<Backend[]> {
  const path = `/apis/discovery.k8s.io/v1/namespaces/${SHOP_NAMESPACE}/endpointslices?labelSelector=kubernetes.io/service-name=orders`;
  const { items } = await api.get<V1EndpointSliceList>(path);
  return items
    .flatMap(({ endpoints }) => endpoints ?? [])
    .filter(({ conditions }) => conditions?.ready)
    .map(({ targetRef, addresses }) => ({ id: targetRef?.name ?? '', url: `http://${addresses[0]}:${ORDERS_PORT}` }));
}

/** Throws as soon as a pod fails, and after START_LIMIT_MS if some are still not ready. */
async function waitForShopPods(api: ApiServer): Promise<Backend[]> {
  const namespacePath = `/api/v1/namespaces/${SHOP_NAMESPACE}`;
  for (const deadline = performance.now() + START_LIMIT_MS; ; await sleep(POLL_INTERVAL_MS)) {
    const backends = await readyPods(api);
    if (backends.length >= SHOP_PODS) return backends;
    const failure = findPodFailure((await api.get<V1PodList>(`${namespacePath}/pods`)).items);
    if (failure) throw new Error(failure);
    if (performance.now() > deadline) {
      const { items: events } = await api.get<CoreV1EventList>(`${namespacePath}/events`);
      const summary = `${backends.length} of the shop's ${SHOP_PODS} pods were ready after ${START_LIMIT_MS / 1000} s.`;
      throw new Error([summary, ...formatWarnings(events)].join('\n'));
    }
  }
}

/** The hub routes to pods as a VPC would. These settings belong to its own network namespace. */
function routePods(nodes: Identity[]): Promise<void> {
  const routes = nodes.map(({ number, address }) => `route add ${podRange(number)} via ${address}`);
  routes.push(`route add ${SERVICE_RANGE} via ${nodes[0]?.address}`);
  return shell('echo 1 >/proc/sys/net/ipv4/ip_forward; echo "$1" | ip -batch -', routes.join('\n'));
}

export async function startCluster(settings: Settings, tools: string, nodes: Identity[]): Promise<Cluster> {
  const { dir } = settings;
  const [api, images] = await Promise.all([
    startApiServer(settings, tools),
    buildImages(clusterFolder(dir, 'images'), tools),
    routePods(nodes),
  ]);
  return {
    join: (machine, host) => startNodeOn(machine, host, { tools, images, kubeconfig: api.config }),
    async openShop() {
      writeFileSync(clusterFolder(dir, 'shop.json'), JSON.stringify(shopManifest()));
      const files = ['-f', packagePath('infra/rbac.yaml'), '-f', 'shop.json'];
      await api.start('kubectl', [`--kubeconfig=${adminConfigFile(dir)}`, 'create', '--validate=false', ...files]);
      const setBackends = await startPodFrontDoor(dir, await waitForShopPods(api));
      // As a load balancer's controller does. While the API is away the last list stands.
      setInterval(() => readyPods(api).then(setBackends, () => {}), FOLLOW_PODS_MS);
    },
  };
}
