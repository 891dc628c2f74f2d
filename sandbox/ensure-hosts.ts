import { RUNTIME } from '../shared/documents/runtime.ts';
import { installCluster } from './cluster/install.ts';
import { NODES } from './cluster/places.ts';
import { findHosts, type HostGroup, startHosts, stopHosts } from './hosts/client.ts';
import { readRecord } from './hosts/launch.ts';
import type { UpOptions } from './life-cycle.ts';
import { SandboxRefusal } from './refusal.ts';
import { listHostGroups } from './services/load.ts';
import { bindPublishedPorts } from './services/publish.ts';
import { hashServices, type ServiceSet } from './services/service.ts';
import { loadShopServices, ORDERS_SERVICE } from './shop/services.ts';

function listShopGroups(hosts: UpOptions['hosts']): HostGroup[] {
  if (Array.isArray(hosts)) return hosts;
  return [{ count: hosts ?? loadShopServices().services.find(({ name }) => name === ORDERS_SERVICE)?.replicas ?? 0 }];
}

/** Starts the hosts, or replaces them if `services` or the agent's runtime changed. Returns whether it did either. */
export async function ensureHosts(
  dir: string,
  awsPort: number,
  options: UpOptions,
  services?: ServiceSet,
): Promise<boolean> {
  const { isolation, kubernetes, onProgress } = options;
  const groups = services ? listHostGroups(services) : listShopGroups(options.hosts);
  const startGroups = async (serviceGroups: HostGroup[]): Promise<true> => {
    if (kubernetes) await installCluster(onProgress);
    onProgress?.(kubernetes ? 'Starting the hosts and the cluster' : 'Starting the hosts');
    await startHosts(dir, {
      groups: kubernetes ? [...serviceGroups, NODES] : serviceGroups,
      services,
      awsPort,
      isolation,
    });
    return true;
  };
  const found = await findHosts(dir);
  if (!found) return startGroups(groups);
  if (kubernetes && !found.status.clusterTools) {
    throw new SandboxRefusal(`The sandbox in ${dir} has no cluster.`, 'Run `squall sandbox down` first.');
  }
  const runningCount = (await found.list()).length - (kubernetes ? NODES.count : 0);
  const expectedCount = groups.reduce((sum, { count }) => sum + count, 0);
  if (options.hosts !== undefined && runningCount !== expectedCount) {
    const remedy = 'Run `squall sandbox down` first, or leave out --hosts.';
    throw new SandboxRefusal(`The sandbox in ${dir} has ${runningCount} hosts, not ${expectedCount}.`, remedy);
  }

  const { runtimeVersion, servicesHash } = readRecord(dir);
  const servicesChanged = servicesHash !== hashServices(services);
  if (!servicesChanged && runtimeVersion === RUNTIME.version) return false;
  // A new port that is in use is reported while the present hosts still run.
  const publishedPorts = found.status.services?.map(({ publish }) => publish) ?? [];
  const unbound = services?.services.filter(({ publish }) => !publishedPorts.includes(publish)) ?? [];
  (await bindPublishedPorts(unbound, found.status.isolation)).close();
  const reason = servicesChanged ? 'the services changed' : `the agent now runs on Node ${RUNTIME.version}`;
  onProgress?.(`Replacing the hosts, because ${reason}`);
  await stopHosts(dir);
  return startGroups(services || options.hosts !== undefined ? groups : [{ count: runningCount }]);
}
