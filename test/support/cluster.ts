import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { ClusterUnavailable, installCluster } from '../../sandbox/cluster/install.ts';
import { kubectlCommand } from '../../sandbox/cluster/kubectl.ts';
import { findHosts, type Hosts } from '../../sandbox/hosts/client.ts';
import { requirement } from './system-tools.ts';

/** For `describe.runIf`. Fetches the cluster's programs if they are not in the cache. */
export function clusterTools(): Promise<boolean> {
  return installCluster().then(
    () => true,
    (error) => {
      if (!(error instanceof ClusterUnavailable)) throw error;
      return requirement(false, `a Kubernetes cluster (${error.message})`);
    },
  );
}

/** Runs kubectl on the cluster of a sandbox folder, and gives its trimmed output. Throws unless it exits 0. */
export async function kubectl(dir: string, args: string[], manifest?: object): Promise<string> {
  const running = promisify(execFile)(...kubectlCommand((await findHosts(dir)) as Hosts, args), { maxBuffer: 2 ** 26 });
  running.child.stdin?.end(manifest && JSON.stringify(manifest));
  return (await running).stdout.trim();
}
