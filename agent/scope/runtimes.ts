import { Refusal } from '../../shared/faults/fault.ts';
import type { ProcessId } from '../../shared/faults/host.ts';
import type { Scope } from '../../shared/protocol/plan.ts';
import { listFolder, readText } from '../files.ts';
import { cgroupsOf } from '../placement.ts';
import { readStatus } from '../processes.ts';
import { hasTool, runTool } from '../tools.ts';

/** containerd keeps a folder for each running container. Docker's are those of the system's containerd, or of its own. */
const TASKS = {
  containerd: ['/run/containerd/io.containerd.runtime.v2.task'],
  docker: ['/run/containerd', '/run/docker/containerd/daemon'].map((state) => `${state}/io.containerd.runtime.v2.task`),
};

export interface Running {
  id: string;
  init: ProcessId;
  annotations: Record<string, string | undefined>;
}

// A node has hundreds of these, and none ever changes.
const annotationsByBundle = new Map<string, Running['annotations']>();

function annotationsOf(bundle: string): Running['annotations'] | undefined {
  try {
    const known =
      annotationsByBundle.get(bundle) ?? JSON.parse(readText(`${bundle}/config.json`) ?? '').annotations ?? {};
    annotationsByBundle.set(bundle, known);
    return known;
  } catch {
    // containerd is making or removing it.
    return undefined;
  }
}

export function isCgroupOf(id: string, segment: string): boolean {
  return segment === id || segment.endsWith(`-${id}.scope`) || segment.endsWith(`:${id}`);
}

/** The pid in a stale folder may be another process's by now, so its cgroup must bear the container's id. */
function initOf(bundle: string, id: string): ProcessId | undefined {
  const status = readStatus(Number(readText(`${bundle}/init.pid`)));
  if (!status || status.name.startsWith('runc:[')) return undefined;
  const segments = [...cgroupsOf(status.pid).values()].flatMap((path) => path.split('/'));
  return segments.some((one) => isCgroupOf(id, one)) ? { pid: status.pid, startTime: status.startTime } : undefined;
}

export function runningContainers(
  runtime: Scope['runtime'],
  wanted: (one: Omit<Running, 'init'>) => boolean,
): Running[] {
  const namespaces = TASKS[runtime].flatMap((tasks) =>
    listFolder(tasks).flatMap((name) => ((name === 'moby') === (runtime === 'docker') ? `${tasks}/${name}` : [])),
  );
  return namespaces.flatMap((namespace) =>
    listFolder(namespace).flatMap((id) => {
      const annotations = annotationsOf(`${namespace}/${id}`);
      const init = annotations && wanted({ id, annotations }) && initOf(`${namespace}/${id}`, id);
      return init ? { id, init, annotations } : [];
    }),
  );
}

export const cri = ({ annotations }: Pick<Running, 'annotations'>, name: string): string | undefined =>
  annotations[`io.kubernetes.cri.${name}`];

/** The container that the scope means now. A restart in a pod changes its id, but not its pod and name. */
export function matching({ runtime, containerId, podUid, container }: Scope): Running[] {
  return runningContainers(runtime, (one) => {
    const uid = cri(one, 'sandbox-uid');
    if (podUid && uid)
      return uid === podUid && (container ? cri(one, 'container-name') === container : one.id === containerId);
    return one.id === containerId || one.annotations['nerdctl/name'] === containerId;
  });
}

/** Only Docker knows its containers' names. */
async function withDockerId(scope: Scope): Promise<Scope> {
  if (scope.runtime !== 'docker' || /^[0-9a-f]{64}$/.test(scope.containerId)) return scope;
  if (!hasTool('docker'))
    throw new Refusal('missing-tool', 'Finding a container by its name needs docker. Install it.');
  const { stdout } = await runTool(['docker', 'ps', '--no-trunc', '--format', '{{.ID}} {{.Names}}']);
  const listed = stdout.split('\n').map((line) => line.split(/[ ,]/));
  const { containerId: wanted } = scope;
  // `docker inspect` would take a name such as "db" for the start of another container's id.
  const isMeant = ([id = '', ...names]: string[]): boolean => names.includes(wanted) || id.slice(0, 12) === wanted;
  return { ...scope, containerId: listed.find(isMeant)?.[0] ?? wanted };
}

/** Gives the scope by which `matching` finds the container again. */
export async function findContainer(asked: Scope): Promise<{ scope: Scope; running: Running }> {
  const scope = await withDockerId(asked);
  const [running, ...others] = matching(scope);
  if (running && others.length === 0) return { scope, running };
  const count = running ? 'More than one' : 'No';
  const name =
    asked.podUid && asked.container ? `"${asked.container}" of pod ${asked.podUid}` : `"${asked.containerId}"`;
  throw new Refusal('no-match', `${count} container ${name} is running under ${asked.runtime} on this host.`);
}
