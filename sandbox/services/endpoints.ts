import { getManagedAddress, type Identity, loopbackAddress } from '../hosts/identity.ts';
import type { Settings } from '../hosts/protocol.ts';
import { findFreePort } from './ports.ts';
import { type Endpoints, getDnsName, listPrograms, type Service } from './service.ts';

/** Assigns the addresses and ports of every service and sidecar. */
export async function planEndpoints(settings: Settings, identities: Identity[]): Promise<Endpoints> {
  const { isolation, token, serviceSet } = settings;
  const managedServices = serviceSet.services.filter(({ managed }) => managed);
  const endpoints: Endpoints = {};
  for (const service of serviceSet.services) {
    const replicas = service.managed
      ? [{ id: service.name, address: getManagedAddress(settings, managedServices.indexOf(service)) }]
      : identities.filter((host) => host.service === service.name).map(({ id, address }) => ({ id, address }));
    const address = replicas[0]?.address ?? loopbackAddress(token, 1);
    for (const { name, port } of listPrograms(service)) {
      const isRelocated = port && isolation === 'processes' && service.relocatable;
      endpoints[name] = {
        port: isRelocated ? await findFreePort(address, port) : port,
        host: isolation === 'namespaces' ? getDnsName(service) : address,
        replicas,
      };
    }
  }
  return endpoints;
}

/** Maps each DNS name to its addresses. An alias takes precedence over another service's own name. */
export function listServiceRecords(services: Service[], endpoints: Endpoints): [string, string[]][] {
  const getAddresses = (name: string): string[] => endpoints[name]?.replicas.map(({ address }) => address) ?? [];
  return [
    ...services.map(({ name }): [string, string[]] => [`${name}.internal`, getAddresses(name)]),
    ...services
      .filter(({ alias }) => alias)
      .map((service): [string, string[]] => [getDnsName(service), getAddresses(service.name)]),
  ];
}
