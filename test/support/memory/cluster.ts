import { MemoryHost } from './host.ts';

export const REPLACED_AFTER_MS = 7000;

/** Gives each scope of a plan an agent of its own, and answers a revert for them all. */
function carryScopes(node, agents) {
  const [launch, revert] = [node.launch.bind(node), node.revert.bind(node)];
  const own = [];
  node.launch = (plan) => {
    const { scopes, faulted } = plan.hosts[node.instance.id];
    for (const { id, guards } of scopes ?? []) {
      const agent = new MemoryHost(node.clock, node.leases, { id, state: 'running' });
      Object.defineProperty(agent, 'cutOff', { get: () => node.cutOff });
      agent.undoFails = node.undoFails;
      agents.set(id, agent);
      own.push(agent);
      agent.launch({ ...plan, hosts: { [id]: { faulted, guards } } });
    }
    return scopes ? 'squall started -' : launch(plan);
  };
  node.revert = (request) => [revert(request), ...own.map((agent) => agent.revert(request))].sort(worstFirst)[0];
}

const worstFirst = (a, b) =>
  ['dirty', 'clean', 'untouched'].indexOf(a.split(' ')[1]) - ['dirty', 'clean', 'untouched'].indexOf(b.split(' ')[1]);

/** Adds the cluster `prod` to memory services: `pods` pods of `deployment/orders` in `shop`, dealt out over `nodes`. */
export function addCluster(s, { nodes = 2, pods = 4 } = {}) {
  const cluster = {
    namespaces: [{ name: 'shop', labels: { squall: 'inject' } }],
    nodes: [],
    pods: [],
    agents: new Map(),
    removals: [],
    rollingOut: false,
    replaces: true,
    /** A disruption budget for every workload. */
    leastReady: 0,
    addPod(more = {}) {
      const number = cluster.pods.length + cluster.removals.length;
      const open = cluster.nodes.filter(({ cordonedBy }) => !cordonedBy);
      const pod = {
        namespace: 'shop',
        name: `orders-${number}`,
        uid: s.random.id(),
        labels: { app: 'orders' },
        node: open[number % open.length]?.name,
        address: `10.244.0.${number}`,
        hostNetwork: false,
        running: true,
        deleting: false,
        readySince: s.clock.now(),
        workload: 'deployment/orders',
        containers: ['orders', 'pricing'].map((name) => ({ name, id: `containerd://${name}${number}` })),
        ...more,
      };
      cluster.pods.push(pod);
      return pod;
    },
  };
  for (let index = 0; index < nodes; index++) {
    const host = s.fleet.add({ squall: 'pods' });
    carryScopes(host, cluster.agents);
    const { id, zone, address } = host.instance;
    cluster.nodes.push({
      name: `node-${index}`,
      labels: {},
      zone,
      address,
      instanceId: id,
      kind: 'linux',
      ready: true,
      revision: '1',
    });
  }
  for (let index = 0; index < pods; index++) cluster.addPod();

  const ready = () =>
    cluster.pods.filter(({ workload, readySince }) => workload === 'deployment/orders' && readySince !== undefined)
      .length;
  async function replace({ namespace, labels, workload }) {
    await s.clock.sleep(REPLACED_AFTER_MS);
    while (cluster.nodes.every(({ cordonedBy }) => cordonedBy)) await s.clock.sleep(1000);
    if (cluster.replaces) cluster.addPod({ namespace, labels, workload, name: `new-${s.random.id()}` });
  }
  s.policy.clusters = ['prod'];
  s.kubernetes = {
    namespaces: async () => structuredClone(cluster.namespaces),
    nodes: async (_, name) => structuredClone(cluster.nodes.filter((node) => (name ?? node.name) === node.name)),
    pods: async (_, namespace, { name } = {}) =>
      structuredClone(cluster.pods.filter((pod) => pod.namespace === namespace && (name ?? pod.name) === pod.name)),
    workloads: async (_, __, name = 'deployment/orders') =>
      name === 'deployment/orders' ? [{ name, wanted: pods, ready: ready(), rollingOut: cluster.rollingOut }] : [],
    async removePod(_, { uid }, { method }) {
      const pod = cluster.pods.find((one) => one.uid === uid);
      if (!pod) return 'missing';
      if (method === 'evict' && ready() <= cluster.leastReady) return { declined: 'the budget allows no more' };
      cluster.pods.splice(cluster.pods.indexOf(pod), 1);
      cluster.removals.push({ ...pod, at: s.clock.now() });
      void replace(pod);
      return 'removed';
    },
    async changeNode(_, { name, revision }, { cordoned, mark }) {
      const node = cluster.nodes.find((one) => one.name === name && one.revision === revision);
      if (!node) return false;
      if (cordoned !== undefined) node.cordonedBy = cordoned ? 'squall' : undefined;
      Object.assign(node, { mark: mark ?? undefined, revision: `${revision}1` });
      return true;
    },
  };
  return cluster;
}
