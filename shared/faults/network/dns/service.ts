import { type Host, type HostProcess, TICK_MS } from '../../host.ts';
import { listSockets } from '../sockets.ts';

/** These listen or hold connections on most hosts, and start processes that are no part of the service. */
const SYSTEM_PROGRAM =
  /^(sshd|systemd|init$|chronyd|ntpd|dhclient|dhcpcd|NetworkManager|rpcbind|dnsmasq|unbound|nscd|containerd|dockerd|kubelet|amazon-cloudwat)/;
const MIN_WORKER_AGE_MS = 5000;

/** The processes that listen on a port, or are long-lived and have a connection other than to a name server. */
export async function findServiceProcesses(host: Host): Promise<HostProcess[]> {
  const sockets = (await listSockets(host)).filter(({ remotePort }) => remotePort !== 53);
  const getPids = (selected: typeof sockets): Set<number> => new Set(selected.flatMap(({ pids }) => pids));
  // A resolver's unconnected UDP socket looks like a listener, so UDP counts only for a long-lived process.
  const listeners = getPids(sockets.filter(({ protocol, connected }) => protocol === 'tcp' && !connected));
  const socketOwners = getPids(sockets);
  const uptimeMs = Number.parseFloat(host.read('/proc/uptime') ?? '') * 1000;
  return host.processes().filter(({ pid, name, startTime }) => {
    if (SYSTEM_PROGRAM.test(name)) return false;
    return listeners.has(pid) || (socketOwners.has(pid) && uptimeMs - startTime * TICK_MS >= MIN_WORKER_AGE_MS);
  });
}
