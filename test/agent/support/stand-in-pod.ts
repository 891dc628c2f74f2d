import { randomBytes, randomUUID } from 'node:crypto';
import type { TestHost } from '../../support/hosts.ts';
import { eventually } from './rig.ts';

const START = `set -e; task=$1 cgroup=$2 config=$3 network=$4; shift 4
mkdir -p "$task"; printf %s "$config" >"$task/config.json"
echo '192.0.2.9 stock.shop' >"$task/hosts"; echo 'nameserver 127.0.0.1' >"$task/resolv.conf"
for mount in /sys/fs/cgroup /sys/fs/cgroup/memory /sys/fs/cgroup/blkio /sys/fs/cgroup/unified; do
  [ ! -e $mount/cgroup.procs ] || { mkdir -p "$mount/$cgroup"; echo $$ >"$mount/$cgroup/cgroup.procs"; }
done
exec $network unshare --mount bash -ec 'for file in hosts resolv.conf; do mount --bind "$0/$file" /etc/$file; done
  ip link set lo up; echo $$ >"$0/init.pid"; exec -a worker "$@"' "$task" "$@"`;

/** What containerd leaves for the agent to find, around a real process named `worker` with its own namespaces and cgroups. */
export async function standInPod(
  host: TestHost,
  id: string,
  { network = 'unshare --net', argv = ['sleep', '1000'] } = {},
) {
  const [containerId, podUid] = [randomBytes(32).toString('hex'), randomUUID()];
  const task = `/run/containerd/io.containerd.runtime.v2.task/k8s.io/${containerId}`;
  const facts = Object.entries({ 'sandbox-id': 'none', 'sandbox-uid': podUid, 'container-name': 'app' });
  const annotations = Object.fromEntries(facts.map(([key, value]) => [`io.kubernetes.cri.${key}`, value]));
  const cgroup = `kubepods/pod${podUid}/${containerId}`;
  await host.background(['sh', '-c', START, 'sh', task, cgroup, JSON.stringify({ annotations }), network, ...argv]);
  const pid = Number(await eventually(() => host.sh(`grep . ${task}/init.pid`)));
  await eventually(() => host.sh(`grep -qz ^worker$ /proc/${pid}/cmdline`));
  const scope = { id, address: '', runtime: 'containerd', containerId, podUid, container: 'app' } as const;
  return { pid, cgroup, scope };
}
