import type { Scope } from '../../../shared/protocol/plan.ts';
import type { PodRig } from './pods.ts';

export interface PodFaultRow {
  type: string;
  args: object;
  /** Whether the effect is there in this container. */
  observe(rig: PodRig, scope: Scope): Promise<boolean>;
}

const isUnreachable = async (rig: PodRig, scope: Scope) => (await rig.statusOf(scope)) !== '200';

/** Whether a stressor is in every one of the container's cgroups. */
async function hasStressor(rig: PodRig, scope: Scope) {
  const script = `for pid in $(pgrep stress-ng); do cmp -s /proc/$pid/cgroup /proc/${await rig.initOf(scope)}/cgroup && exit; done; false`;
  return (await rig.host.exec(['sh', '-c', script])).code === 0;
}

export const POD_FAULTS: PodFaultRow[] = [
  { type: 'network-loss', args: { percent: '100%' }, observe: isUnreachable },
  {
    type: 'dns-failure',
    args: { domains: 'db.example', address: '192.0.2.7' },
    observe: async (rig, scope) => (await rig.inside(scope, 'nslookup -type=a db.example.')).includes('192.0.2.7'),
  },
  {
    type: 'http-error',
    args: { port: 8080, status: 503 },
    observe: async (rig, scope) => (await rig.statusOf(scope)) === '503',
  },
  { type: 'cpu-stress', args: { load: '20%' }, observe: hasStressor },
  { type: 'memory-stress', args: { size: '20MiB' }, observe: hasStressor },
  {
    type: 'disk-fill',
    args: { path: '/data', size: '8MiB' },
    observe: async (rig, scope) => Number.parseInt(await rig.inside(scope, 'du -sm /data'), 10) >= 8,
  },
  {
    type: 'io-error',
    args: { path: '/data', process: 'httpd', operations: 'read' },
    async observe(rig, { address }) {
      return (await rig.host.exec(['curl', '-s', '-m', '1', `http://${address}:8080/`])).stdout !== 'ok\n';
    },
  },
  { type: 'process-pause', args: { process: 'httpd' }, observe: isUnreachable },
  { type: 'pod-failure', args: {}, observe: isUnreachable },
];
