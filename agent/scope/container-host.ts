import type { Host } from '../../shared/faults/host.ts';
import { cpuCapacity, memoryCapacity, nodeMemory } from '../limits.ts';
import { listeningPorts } from '../processes.ts';
import { processesIn } from './cgroups.ts';
import type { ContainerScope } from './container-scope.ts';

/** By default kubelet evicts pods when less than 15% of the disk with the images is free. */
const NODE_DISK_SHARE = 0.2;

/**
 * A container, as one fault of a step sees it. `node` already runs its tools in the container's network namespace.
 * `sharers` containers take the fault at the same moment, and divide what the node has to spare.
 */
export function containerHost(node: Host, scope: ContainerScope, sharers = 1): Host {
  const { holds } = scope;
  const { pid } = scope.first.init;
  return {
    ...node,
    ...cpuCapacity(pid),
    container: {
      init: () => scope.current()?.init,
      podProcesses: () => scope.podProcesses(),
      hasMemoryLimit: memoryCapacity(pid).totalBytes < nodeMemory(pid).totalBytes,
    },
    realPath: (path) => scope.realPath(path),
    targetPath: (path) => holds.inItsWords(path),
    list: (path) => node.list(holds.readable(path)),
    stat: (path) => node.stat(holds.readable(path)),
    volume(path) {
      const volume = node.volume(path);
      if (!holds.covering(path)?.isShared) return volume;
      return { ...volume, sharers, reservedBytes: Math.ceil(volume.totalBytes * NODE_DISK_SHARE) };
    },
    memory: () => ({ ...memoryCapacity(pid), allowedBytes: nodeMemory(pid).availableBytes / sharers }),
    // Neither the agent nor the SSM Agent is in this network namespace. Only what a fault starts needs sparing.
    ownTraffic() {
      const { mount, cgroups } = node.ownTraffic();
      return { mount, ports: [], cgroups: cgroups?.slice(0, 1) };
    },
    processes() {
      const container = scope.current();
      return container ? processesIn(container) : [];
    },
    ports: (processes, protocols) => listeningPorts(processes, protocols, `/proc/${scope.current()?.init.pid}/net`),
  };
}
