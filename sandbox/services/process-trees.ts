import { findFreePort } from './ports.ts';
import { listPrograms, type Service, ServiceError } from './service.ts';

async function findIncompatibility(service: Service, services: Service[]): Promise<string | undefined> {
  const { user, replicas, relocatable, env } = service;
  if (user && user.uid !== process.getuid?.()) return `it runs as the user ${user.name}`;
  const text = [...listPrograms(service).map(({ command }) => command), ...Object.values(env)].join('\n');
  const dnsName = services.map(({ name }) => `${name}.internal`).find((name) => text.includes(name));
  if (dnsName) return `it uses the name ${dnsName}, which does not resolve`;
  if (relocatable) return;
  for (const { name, port } of listPrograms(service)) {
    if (!port) continue;
    if (replicas > 1) return `its ${replicas} replicas would share port ${port}`;
    const other = services.flatMap(listPrograms).find((program) => program.name !== name && program.port === port);
    if (other) return `it would share port ${port} with ${other.name}`;
    // Otherwise another server on the machine would be taken for this service.
    if ((await findFreePort('127.0.0.1', port)) !== port) return `port ${port} is in use or privileged`;
  }
}

/** Process-tree hosts share the machine's network, resolver and user. Throws if a service needs its own. */
export async function assertRunsOnProcessTrees(services: Service[], notice = ''): Promise<void> {
  for (const service of services) {
    const reason = await findIncompatibility(service, services);
    if (reason) throw new ServiceError(`Service ${service.name} needs hosts with namespaces: ${reason}.\n${notice}`);
  }
}
