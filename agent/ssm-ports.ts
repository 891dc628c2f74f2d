import type { ProcessStatus } from '../shared/faults/host.ts';
import { endpointOf } from '../shared/proxy/endpoint.ts';
import { readText } from './files.ts';
import { listRemotePorts } from './processes.ts';

const DNS_AND_HTTPS_PORTS = [53, 443];
const URL_VARIABLE = /^(?:https?_proxy|all_proxy|aws_endpoint_url\w*)=(.+)$/i;

/** The ports of the proxies and endpoints in the content of a /proc/PID/environ. */
export function parseEndpointPorts(environment: string): number[] {
  return environment.split('\0').flatMap((variable) => {
    const value = URL_VARIABLE.exec(variable)?.[1];
    const url = value && URL.parse(value.includes('://') ? value : `http://${value}`);
    return url ? endpointOf(url).port : [];
  });
}

/** The remote ports that the SSM Agent's `processes` use or are configured to use. */
export function listSsmRemotePorts(processes: ProcessStatus[], leaseUrl: string): number[] {
  const configured = processes.flatMap(({ pid }) =>
    parseEndpointPorts(readText(`/proc/${pid}/environ`, ['EACCES', 'EPERM']) ?? ''),
  );
  // A session worker that forwards a port also connects to the application or its database.
  const connected = listRemotePorts(processes.filter(({ name }) => !name.startsWith('ssm-session')));
  return [...new Set([...DNS_AND_HTTPS_PORTS, endpointOf(new URL(leaseUrl)).port, ...configured, ...connected])];
}
