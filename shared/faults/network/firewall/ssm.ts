import { Refusal } from '../../fault.ts';
import type { Host } from '../../host.ts';
import { avoidsRemotePorts, type Matchers, type PortRange } from '../matchers.ts';
import { isolateProcesses, type Owner } from '../owner.ts';
import { type HostSocket, listSockets } from '../sockets.ts';
import { addresses, cgroups, type End, ports, type Rule, thenDo } from './terms.ts';

// A program that was started from Session Manager or Run Command inherits the SSM Agent's cgroup. Only that cgroup's
// traffic to the SSM Agent's remote ports is exempt, and this file separates such a program's from it.

export interface SsmApplications {
  /** The child cgroups to which the processes were moved. These match the sockets that they open afterwards. */
  cgroups: string[];
  /** A socket keeps the cgroup in which it was opened, so earlier ones are matched by their addresses and ports. */
  sockets: HostSocket[];
}

export const NO_SSM_APPLICATIONS: SsmApplications = { cgroups: [], sockets: [] };
const INTERACTIVE_PROGRAM = /^((ba|da|z)?sh|sudo|su|less|more|tail|top|vim?|nano|journalctl)$/;

const toRange = (port: number): PortRange => [port, port];

/** Call it in `inject`, after `owner.isolate`. It moves nothing if `matchers` avoid the SSM Agent's remote ports. */
export async function isolateSsmApplications(
  host: Host,
  purpose: string,
  matchers: Partial<Matchers>,
  owner?: Owner,
): Promise<SsmApplications> {
  const { ssm } = host.ownTraffic();
  if (!ssm || avoidsRemotePorts(matchers, ssm.remotePorts)) return NO_SSM_APPLICATIONS;
  const processes = ssm.listApplications().filter(({ pid }) => owner?.pids.has(pid) ?? true);
  if (processes.length === 0) return NO_SSM_APPLICATIONS;
  const isolated = await isolateProcesses(host, purpose, processes);
  const pids = new Set(processes.map(({ pid }) => pid));
  const sockets = (await listSockets(host)).filter(
    (socket) =>
      socket.pids.some((pid) => pids.has(pid)) &&
      (socket.connected ? ssm.remotePorts.includes(socket.remotePort) : socket.protocol === 'udp'),
  );
  return { cgroups: isolated, sockets };
}

export function matchSsmApplications(host: Host, applications: SsmApplications, remote: End): Rule[] {
  const bySocket = applications.sockets.flatMap(({ protocol, connected, localPort, remoteAddress }) => {
    const byPort = ports([remote === 'd' ? 's' : 'd'], [toRange(localPort)], [protocol]);
    return connected ? addresses(remote, [remoteAddress]).flatMap((address) => thenDo(byPort, ...address)) : byPort;
  });
  return [...cgroups(host, applications.cgroups), ...bySocket];
}

/** Also matches the packets of `matchSsmApplications`, so those rules must come first. */
export function matchSsmAgent(host: Host, remote: End): Rule[] {
  const { ssm } = host.ownTraffic();
  if (!ssm) return [];
  return ports([remote], ssm.remotePorts.map(toRange)).flatMap((port) => thenDo(cgroups(host, ssm.cgroups), ...port));
}

/** The cgroups whose connections to `port` an HTTP fault must not redirect. */
export function getExemptCgroups(host: Host, direction: 'inbound' | 'outbound', port: number): string[] {
  const { cgroups: own = [], ssm } = host.ownTraffic();
  if (!ssm?.remotePorts.includes(port)) return own;
  const applications = ssm.listApplications();
  const listeningPorts = host.ports(applications, ['tcp']);
  // A process without a socket may connect at any time.
  const exempt = applications.find(({ pid, name }) =>
    direction === 'inbound' ? listeningPorts.get(pid)?.includes(port) : !INTERACTIVE_PROGRAM.test(name),
  );
  if (!exempt) return [...own, ...ssm.cgroups];
  throw new Refusal(
    'unsupported',
    `The process ${exempt.name} (pid ${exempt.pid}) was started from Session Manager or Run Command, so it is in the ` +
      `SSM Agent's cgroup, whose connections on port ${port} are exempt from HTTP faults. ` +
      'Stop it, or start it as a service or with systemd-run.',
  );
}
