import { setTimeout as sleep } from 'node:timers/promises';
import {
  ApiException,
  AppsV1Api,
  CoreV1Api,
  createConfiguration,
  PatchStrategy,
  type RequestContext,
  ServerConfiguration,
  setHeaderOptions,
} from '@kubernetes/client-node';
import { Agent } from 'undici';
import type { Kubernetes, Workload } from '../ports/kubernetes.ts';
import type { ClusterAccess } from './eks.ts';
import {
  FIELD_MANAGER,
  fromDaemonSet,
  fromDeployment,
  fromStatefulSet,
  MARK_ANNOTATION,
  toNode,
  toPod,
} from './kubernetes-objects.ts';

const PAGE_SIZE = 500;
const TIMEOUT_MS = 10_000;
const CONNECT_TIMEOUT_MS = 3000;
const TOKEN_KEPT_MS = 10 * 60_000;
const READ_AGAIN_AFTER_MS = [200, 1000];

interface Clients {
  core: CoreV1Api;
  apps: AppsV1Api;
}

interface Page<Item> {
  items: Item[];
  metadata?: { _continue?: string };
}

type Lister<Item> = (clients: Clients, page: { limit: number; _continue?: string }) => Promise<Page<Item>>;

const statusOf = (error: unknown): number | undefined => (error instanceof ApiException ? error.code : undefined);
const byName = (name?: string): string | undefined => name && `metadata.name=${name}`;

/** The client's own message holds every header of the answer. */
function explain(error: unknown): string {
  if (!(error instanceof ApiException)) {
    const { message, cause } = error as Error;
    return cause instanceof Error ? `${message} (${cause.message})` : message;
  }
  if (error.code === 401) return "it does not know Squall's role; it needs the stack's access entries";
  const body = typeof error.body === 'string' ? error.body : JSON.stringify(error.body);
  const messages = [...body.matchAll(/"message":("(?:[^"\\]|\\.)*")/g)].map(([, text = '']) => JSON.parse(text));
  const remedy = error.code === 403 ? ". Apply Squall's rbac.yaml, and bind squall-evict in the namespace" : '';
  return `${messages.join(' ').slice(0, 500) || `it answered ${error.code}`}${remedy}`;
}

function clientsFor({ endpoint, authority, token }: ClusterAccess): Clients {
  const dispatcher = new Agent({ connect: { ca: authority, timeout: CONNECT_TIMEOUT_MS } });
  const applySecurityAuthentication = (request: RequestContext): void => {
    request.setHeaderParam('Authorization', `Bearer ${token}`);
    request.setDispatcher(dispatcher);
    request.setSignal(AbortSignal.timeout(TIMEOUT_MS));
  };
  const authMethods = { default: { getName: () => 'eks', applySecurityAuthentication } };
  const configuration = createConfiguration({ baseServer: new ServerConfiguration(endpoint, {}), authMethods });
  return { core: new CoreV1Api(configuration), apps: new AppsV1Api(configuration) };
}

export function kubernetesApi(access: (cluster: string) => Promise<ClusterAccess>): Kubernetes {
  const sessions = new Map<string, { clients: Promise<Clients>; until: number }>();
  const underWay = new Map<string, { result: Promise<unknown>; since: number }>();

  async function call<Result>(cluster: string, make: (clients: Clients) => Promise<Result>): Promise<Result> {
    let session = sessions.get(cluster);
    if (!session || session.until < Date.now()) {
      session = { clients: access(cluster).then(clientsFor), until: Date.now() + TOKEN_KEPT_MS };
      sessions.set(cluster, session);
    }
    try {
      return await make(await session.clients);
    } catch (error) {
      // The token may have outlived its credentials, or the cluster been made anew.
      if ((statusOf(error) ?? 401) === 401) sessions.delete(cluster);
      throw error;
    }
  }

  async function readAll<Item, Ours>(
    cluster: string,
    lister: Lister<Item>,
    convert: (item: Item) => Ours,
  ): Promise<Ours[]> {
    for (const pauses = [...READ_AGAIN_AFTER_MS]; ;) {
      try {
        const all: Ours[] = [];
        for (let next: string | undefined, first = true; first || next; first = false) {
          const page = await call(cluster, (clients) => lister(clients, { limit: PAGE_SIZE, _continue: next }));
          all.push(...page.items.map(convert));
          next = page.metadata?._continue;
        }
        return all;
      } catch (error) {
        // A 410 means that the list has expired, so every retry starts it again.
        const pauseMs = statusOf(error) === 403 ? undefined : pauses.shift();
        if (pauseMs === undefined) throw new Error(explain(error), { cause: error });
        await sleep(pauseMs);
      }
    }
  }

  /** A step's targets ask together, so those that ask within a moment of each other share one listing. */
  function shared<Result>(what: unknown[], read: () => Promise<Result>): Promise<Result> {
    const key = JSON.stringify(what);
    const known = underWay.get(key);
    if (known && Date.now() - known.since < 100) return known.result as Promise<Result>;
    const result = read().finally(() => underWay.delete(key));
    underWay.set(key, { result, since: Date.now() });
    return result;
  }

  function workloads(cluster: string, namespace: string, only = ''): Promise<Workload[]> {
    const [kind, name] = only.split('/');
    const where = { namespace, fieldSelector: byName(name) };
    const kinds = {
      deployment: () =>
        readAll(cluster, ({ apps }, page) => apps.listNamespacedDeployment({ ...where, ...page }), fromDeployment),
      statefulset: () =>
        readAll(cluster, ({ apps }, page) => apps.listNamespacedStatefulSet({ ...where, ...page }), fromStatefulSet),
      daemonset: () =>
        readAll(cluster, ({ apps }, page) => apps.listNamespacedDaemonSet({ ...where, ...page }), fromDaemonSet),
    };
    const reads = Object.entries(kinds).flatMap(([one, read]) => (!kind || one === kind ? read() : []));
    return Promise.all(reads).then((lists) => lists.flat());
  }

  return {
    namespaces: (cluster) =>
      shared(['namespaces', cluster], () =>
        readAll(
          cluster,
          ({ core }, page) => core.listNamespace(page),
          ({ metadata }) => ({ name: metadata?.name ?? '', labels: metadata?.labels ?? {} }),
        ),
      ),

    pods(cluster, namespace, { name, labels = {} } = {}) {
      const labelSelector =
        Object.entries(labels)
          .map((pair) => pair.join('='))
          .join(',') || undefined;
      const where = { namespace, labelSelector, fieldSelector: byName(name) };
      return shared(['pods', cluster, where], () =>
        readAll(cluster, ({ core }, page) => core.listNamespacedPod({ ...where, ...page }), toPod),
      );
    },

    nodes: (cluster, name) =>
      readAll(cluster, ({ core }, page) => core.listNode({ fieldSelector: byName(name), ...page }), toNode),

    workloads: (...args) => shared(['workloads', ...args], () => workloads(...args)),

    async removePod(cluster, { namespace, name, uid }, { method, graceSeconds }) {
      const deleteOptions = { preconditions: { uid }, gracePeriodSeconds: graceSeconds };
      const eviction = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { namespace, name }, deleteOptions };
      try {
        await call<unknown>(cluster, ({ core }) =>
          method === 'evict'
            ? core.createNamespacedPodEviction({ namespace, name, body: eviction })
            : core.deleteNamespacedPod({ namespace, name, body: deleteOptions }),
        );
        return 'removed';
      } catch (error) {
        const [status = 500, why] = [statusOf(error), explain(error)];
        if (status === 404 || (status === 409 && why.includes('UID'))) return 'missing';
        if (status < 500 || why.includes('more than one PodDisruptionBudget')) return { declined: why };
        throw new Error(why, { cause: error });
      }
    },

    async changeNode(cluster, { name, revision }, { cordoned, mark }) {
      const metadata = { resourceVersion: revision, annotations: { [MARK_ANNOTATION]: mark } };
      const body = { metadata, ...(cordoned !== undefined && { spec: { unschedulable: cordoned || null } }) };
      const merging = setHeaderOptions('Content-Type', PatchStrategy.MergePatch);
      try {
        await call(cluster, ({ core }) => core.patchNode({ name, body, fieldManager: FIELD_MANAGER }, merging));
        return true;
      } catch (error) {
        if (statusOf(error) === 404 || statusOf(error) === 409) return false;
        throw new Error(explain(error), { cause: error });
      }
    },
  };
}
