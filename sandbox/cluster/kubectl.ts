import { join } from 'node:path';
import type { Hosts } from '../hosts/client.ts';
import { adminConfigFile, clusterFolder } from './places.ts';

/** The command that runs kubectl as the cluster's administrator, from the hub's network. */
export function kubectlCommand({ dir, status }: Hosts, args: string[]): [string, string[]] {
  if (!status.clusterTools) throw new Error(`The sandbox in ${dir} has no cluster.`);
  const options = [`--kubeconfig=${adminConfigFile(dir)}`, `--cache-dir=${clusterFolder(dir, 'cache')}`];
  const kubectl = join(status.clusterTools, 'conda/bin/kubectl');
  const withoutProxy = ['env', '-u', 'HTTPS_PROXY', '-u', 'https_proxy'];
  return ['nsenter', [`--net=/proc/${status.pid}/ns/net`, ...withoutProxy, kubectl, ...options, ...args]];
}
