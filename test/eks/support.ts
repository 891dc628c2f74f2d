import { expect } from 'vitest';
import { kubectl } from '../support/cluster.ts';

export const PATIENT = { timeout: 60_000, interval: 300 };

/** A Deployment of busybox pods that serve nothing. */
export function idlers(name, namespace, pod = {}) {
  const labels = { app: name };
  const containers = [{ name: 'main', image: 'localhost/busybox:1' }];
  const spec = { dnsPolicy: 'Default', terminationGracePeriodSeconds: 0, containers, ...pod };
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name, namespace },
    spec: { replicas: 1, selector: { matchLabels: labels }, template: { metadata: { labels }, spec } },
  };
}

/** A template for the shop's pods, healthy while `least` of them are ready. */
export function experiment(target, type, args, least = 3) {
  const place = target.kind ? {} : { namespace: 'shop' };
  return {
    id: `${type}-in-sandbox`,
    target: [{ cluster: 'sandbox', ...place, ...target }],
    faults: [{ type, args }],
    observability: {
      baseline: '1s',
      assertion: [{ ready: 'deployment/orders', namespace: 'shop', 'at-least': least }],
    },
    rollback: { 'recover-within': '60s' },
  };
}

/** Looks at the cluster as its administrator, and never through Squall. */
export function clusterOf(sandbox) {
  const run = (args, manifest?) => kubectl(sandbox.dir, typeof args === 'string' ? args.split(' ') : args, manifest);
  const get = async (what) => JSON.parse(await run(`get ${what} -o json`));
  const inPod = (pod, container, script) =>
    run(['exec', '-n', 'shop', pod, '-c', container, '--', 'node', '-e', script]);
  const ready = async (app, namespace = 'shop') =>
    (await get(`pods -n ${namespace} -l app=${app}`)).items
      .filter(
        ({ metadata, status }) =>
          !metadata.deletionTimestamp && status.conditions?.some((c) => c.type === 'Ready' && c.status === 'True'),
      )
      .map(({ metadata }) => metadata.name);
  return {
    run,
    get,
    inPod,
    ready,
    apply: (...items) => run('apply --validate=false -f -', { apiVersion: 'v1', kind: 'List', items }),
    /** The shop's four pods, once all are ready. */
    async orders() {
      await expect.poll(async () => (await get('deployment/orders -n shop')).status.readyReplicas, PATIENT).toBe(4);
      await expect.poll(() => ready('orders'), PATIENT).toHaveLength(4);
      return ready('orders');
    },
    async reachesStock(pod) {
      const script = `net.connect(80, '10.99.0.21', () => { console.log('yes'); process.exit() }).on('error', () => {});
        setTimeout(() => setImmediate(() => process.exit()), 1500)`;
      return (await inPod(pod, 'pricing', script)) === 'yes';
    },
    async untilInjected(id) {
      const injected = async () => {
        const { steps, verdict, reason } = await sandbox.api('getRun', { id });
        return verdict ? reason : Object.values(steps[0]?.hosts ?? {}).some(({ effects }) => effects);
      };
      await expect.poll(injected, PATIENT).not.toBe(false);
      expect(await injected()).toBe(true);
    },
    async refusal(template) {
      const { stdout } = await sandbox.cli('plan', sandbox.file(template), '--json');
      return JSON.parse(stdout).refusal;
    },
  };
}
