import pLimit from 'p-limit';
import { startCluster } from '../cluster/start.ts';
import { listServiceRecords, planEndpoints } from '../services/endpoints.ts';
import { servePublishedPorts } from '../services/publish.ts';
import { waitUntilReady } from '../services/readiness.ts';
import { Replica } from '../services/replica.ts';
import { type Endpoint, type Endpoints, formatUrl, type Service } from '../services/service.ts';
import { FRONT_DOOR_SERVICE } from '../shop/services.ts';
import { serveControl } from './control.ts';
import { serveDns } from './dns.ts';
import { createBridge, forwardToAws, hasIpv6 } from './hub.ts';
import { AWS_NAME, HUB, type Identity, nameHosts } from './identity.ts';
import { readRecord } from './launch.ts';
import type { Machine } from './machine.ts';
import { NamespaceMachine } from './namespace-machine.ts';
import { ProcessMachine, startJanitor } from './process-machine.ts';
import type { HostsStatus, ServiceStatus, Settings } from './protocol.ts';
import { buildRootTemplate } from './root-template.ts';
import { SandboxHost } from './sandbox-host.ts';
import { shortSocketPath } from './socket-path.ts';

const BOOTS_AT_ONCE = 16;

async function prepareMachines(
  settings: Settings,
  identities: Identity[],
  endpoints: Endpoints,
): Promise<(host: Identity, service?: Service) => Machine> {
  if (settings.isolation === 'processes') {
    startJanitor(settings.token);
    return ({ id }, service) => new ProcessMachine(settings, id, service);
  }
  if (!hasIpv6()) for (const host of identities) host.address6 = undefined;
  const { services } = settings.serviceSet;
  const records = new Map<string, string[]>([
    [AWS_NAME, [HUB.aws]],
    ['orders.shop.internal', [HUB.podFrontDoor]],
    ['stock.shop.internal', [HUB.podStock]],
    ...identities.map(({ name, address, address6 }): [string, string[]] => [
      `${name}.ec2.internal`,
      address6 ? [address, address6] : [address],
    ]),
    ...listServiceRecords(services, endpoints),
  ]);
  const managedAddresses = services.flatMap(
    ({ name, managed }) => (managed && endpoints[name]?.replicas[0]?.address) || [],
  );
  const [template] = await Promise.all([
    buildRootTemplate(settings),
    createBridge(managedAddresses).then(() => serveDns(records)),
  ]);
  return (host, service) => new NamespaceMachine(settings, host, template, service);
}

function describeService(service: Service, { host, port }: Endpoint, replicas: Replica[]): ServiceStatus {
  const { name, publish, managed } = service;
  const logs = replicas.toSorted((a, b) => a.number - b.number).map(({ log }) => log.path);
  return { name, host, port, publish, managed, logs };
}

/** Resolves once every host is up and every service is ready. The supervisor then serves until it is killed. */
export async function supervise(settings: Settings): Promise<void> {
  const { dir, isolation, notice, cgroups, awsPort, clusterTools } = settings;
  const identities = nameHosts(settings);
  const endpoints = await planEndpoints(settings, identities);
  const getEndpoint = ({ name }: Service): Endpoint => endpoints[name] as Endpoint;
  // With only bare hosts the shop's names resolve, and none of its services runs.
  const runsServices = settings.services !== undefined || identities.some(({ service }) => service);
  const services = runsServices ? settings.serviceSet.services : [];
  const replicas: Replica[] = [];
  const getReplicas = (service: Service): Replica[] => replicas.filter((replica) => replica.service === service);
  const addReplica = (service: Service, address: string, machine: Machine): Replica => {
    const replica = new Replica({ settings, service, endpoints, address, machine });
    replicas.push(replica);
    return replica;
  };

  const createMachine = await prepareMachines(settings, identities, endpoints);
  const nodes = identities.filter(({ node }) => node);
  const cluster = clusterTools ? await startCluster(settings, clusterTools, nodes) : undefined;
  const hosts = await pLimit(BOOTS_AT_ONCE).map(identities, async (identity) => {
    const service = services.find(({ name }) => name === identity.service);
    const machine = createMachine(identity, service);
    const replica = service && addReplica(service, identity.address, machine);
    const host = new SandboxHost(identity, machine, isolation, () => {
      replica?.start();
      if (identity.node) cluster?.join(machine, identity);
    });
    await host.act('start');
    return host;
  });
  for (const service of services.filter(({ managed }) => managed)) {
    const machine = new ProcessMachine({ ...settings, seedRuntime: false }, `managed-${service.name}`, service);
    for (const { address } of getEndpoint(service).replicas) addReplica(service, address, machine).start();
  }
  await Promise.all([waitUntilReady(replicas), cluster?.openShop()]);
  await servePublishedPorts(services, isolation, (service) => {
    const isOffline = (replica: Replica): boolean =>
      hosts.some((host) => host.machine === replica.machine && !host.online);
    const online = getReplicas(service).filter((replica) => !isOffline(replica));
    return { addresses: online.flatMap((replica) => replica.listenerAddresses), port: getEndpoint(service).port ?? 0 };
  });

  const awsSocket = shortSocketPath(dir, 'aws.sock').path;
  const forwarded = new Set<number>();
  const forward = async (port: number): Promise<void> => {
    if (isolation === 'processes' || forwarded.has(port)) return;
    await forwardToAws(port, awsSocket);
    forwarded.add(port);
  };
  if (awsPort) await forward(awsPort);

  const status: HostsStatus = {
    pid: readRecord(dir).pid,
    isolation,
    notice,
    clusterTools,
    cgroups: cgroups.length > 0,
    awsHost: isolation === 'namespaces' ? AWS_NAME : '127.0.0.1',
    frontDoor: runsServices && !settings.services ? formatUrl(endpoints[FRONT_DOOR_SERVICE] as Endpoint) : undefined,
    services: services.map((service) => describeService(service, getEndpoint(service), getReplicas(service))),
  };
  await serveControl(dir, { hosts, status, forward });
}
