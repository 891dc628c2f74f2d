import { copyFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { dump } from 'js-yaml';
import { HUB, type Identity } from '../hosts/identity.ts';
import type { Machine } from '../hosts/machine.ts';
import { IMAGES } from './images.ts';
import { toolsEnv } from './install.ts';
import { podRange } from './places.ts';

/** What kubelet insists on. The machine's own settings are read-only on a host, so it is shown these instead. */
const KERNEL_SETTINGS = {
  'vm/overcommit_memory': 1,
  'vm/panic_on_oom': 0,
  'kernel/panic': 10,
  'kernel/panic_on_oops': 1,
  'kernel/keys/root_maxkeys': 1_000_000,
  'kernel/keys/root_maxbytes': 25_000_000,
};

const BOOT = `
[ ! -w /proc/sys/vm/swappiness ]
mkdir /run/kernel-settings
for setting in $KERNEL_SETTINGS; do
  path=\${setting%=*}; mask=/run/kernel-settings/\${path##*/}
  echo "\${setting#*=}" >"$mask"; mount -n --bind "$mask" "/proc/sys/$path"
done
for folder in /var/lib/containerd /var/lib/kubelet /var/log/pods; do
  mount -n -t tmpfs -o size=2g,mode=755,X-mount.mkdir node "$folder"
done
mount -n --make-rshared /
keep() { while :; do "$@" >>"/var/log/$1.log" 2>&1 || sleep 1; done & }
keep containerd --config containerd.toml
until [ -S /run/containerd/containerd.sock ]; do sleep .1; done
ctr --namespace k8s.io image import images.tar >/dev/null
keep kubelet --kubeconfig=admin.conf --config=kubelet.yaml --node-ip="$ADDRESS" --node-labels="$LABELS"
keep kube-proxy --kubeconfig=admin.conf --proxy-mode=nftables --conntrack-max-per-core=0 --oom-score-adj=0
wait`;

const containerdConfig = (tools: string, folder: string): string => `version = 2
disabled_plugins = ["io.containerd.internal.v1.opt", "io.containerd.snapshotter.v1.aufs"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "${IMAGES.pause}"
restrict_oom_score_adj = true
disable_apparmor = true
cni = { bin_dir = ${JSON.stringify(join(tools, 'debian/usr/lib/cni'))}, conf_dir = "${folder}/cni" }
`;

const kubeletConfig = ({ id, zone }: Identity): object => ({
  apiVersion: 'kubelet.config.k8s.io/v1beta1',
  kind: 'KubeletConfiguration',
  providerID: `aws:///${zone}/${id}`,
  cgroupDriver: 'cgroupfs',
  failCgroupV1: false,
  failSwapOn: false,
  protectKernelDefaults: true,
  oomScoreAdj: 0,
  makeIPTablesUtilChains: false,
  clusterDNS: [HUB.dns],
  volumePluginDir: '/var/lib/kubelet/volume-plugins',
  imageGCHighThresholdPercent: 100,
  evictionHard: { 'memory.available': '100Mi' },
  authentication: { anonymous: { enabled: true }, webhook: { enabled: false } },
  authorization: { mode: 'AlwaysAllow' },
});

export interface NodeKit {
  tools: string;
  /** The path of the images' archive. */
  images: string;
  kubeconfig: string;
}

/** Makes a host that has just booted a node of the cluster. */
export function startNodeOn(machine: Machine, host: Identity, { tools, images, kubeconfig }: NodeKit): void {
  const [outside, inside] = [join(machine.programs.outside, 'eks'), join(machine.programs.inside, 'eks')];
  mkdirSync(join(outside, 'cni'), { recursive: true, mode: 0o700 });
  const ipam = {
    type: 'host-local',
    subnet: podRange(host.number),
    dataDir: '/run/cni',
    routes: [{ dst: '0.0.0.0/0' }],
  };
  const files = {
    'admin.conf': kubeconfig,
    'boot.sh': BOOT,
    'cni/10-pods.conflist': JSON.stringify({ cniVersion: '0.4.0', name: 'pods', plugins: [{ type: 'ptp', ipam }] }),
    'containerd.toml': containerdConfig(tools, inside),
    'kubelet.yaml': dump(kubeletConfig(host)),
  };
  for (const [name, text] of Object.entries(files)) writeFileSync(join(outside, name), text);
  copyFileSync(images, join(outside, 'images.tar'));
  const child = machine.spawn('service', ['env', `--chdir=${inside}`, 'sh', '-e', 'boot.sh'], {
    ...toolsEnv(tools),
    ADDRESS: host.address,
    LABELS: `topology.kubernetes.io/zone=${host.zone}`,
    KERNEL_SETTINGS: Object.entries(KERNEL_SETTINGS)
      .map((setting) => setting.join('='))
      .join(' '),
  });
  child.stderr.on('data', (chunk) => process.stderr.write(chunk));
}
