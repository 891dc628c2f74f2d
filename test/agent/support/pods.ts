import { afterAll, afterEach, beforeAll, expect } from 'vitest';
import { IMAGES } from '../../../sandbox/cluster/images.ts';
import { NODES } from '../../../sandbox/cluster/places.ts';
import type { Scope } from '../../../shared/protocol/plan.ts';
import { kubectl } from '../../support/cluster.ts';
import { eventually, Rig } from './rig.ts';

const TASKS = '/run/containerd/io.containerd.runtime.v2.task/k8s.io';
const SERVE = 'echo ok >/data/index.html; exec httpd -f -p 8080 -h /data';

/** `app` serves its own volume on port 8080, and `side` idles with another volume at the same path. */
export function webPod(name: string, spec = {}) {
  const container = (name: string, script: string) => ({
    name,
    image: IMAGES.busybox,
    args: ['sh', '-c', script],
    resources: { requests: { cpu: '1m', memory: '1Mi' }, limits: { cpu: '500m', memory: '200Mi' } },
    volumeMounts: [{ name, mountPath: '/data' }],
  });
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name },
    spec: {
      automountServiceAccountToken: false,
      terminationGracePeriodSeconds: 0,
      volumes: ['app', 'side'].map((name) => ({ name, emptyDir: {} })),
      containers: [container('app', SERVE), container('side', 'exec sleep 100000')],
      ...spec,
    },
  };
}

/** The agent's rig on the node of a real cluster. Containers are observed with the node's tools, not the agent's. */
export class PodRig extends Rig {
  kubectl(args: string[], manifest?: object) {
    return kubectl(this.sandbox.dir, args, manifest);
  }

  #scopes = new Map<string, Scope>();

  async create(pods: object[]) {
    await eventually(() =>
      this.kubectl(['apply', '--validate=false', '-f', '-'], { apiVersion: 'v1', kind: 'List', items: pods }),
    );
    await this.kubectl(['wait', '--for=condition=Ready', 'pod', '--all', '--timeout=150s']);
    for (const { metadata, status } of JSON.parse(await this.kubectl(['get', 'pods', '-o', 'json'])).items) {
      for (const { name, containerID } of status.containerStatuses) {
        this.#scopes.set(`${metadata.name}:${name}`, {
          id: `${metadata.name}:${name}`,
          address: status.podIP,
          runtime: 'containerd',
          containerId: containerID.replace('containerd://', ''),
          podUid: metadata.uid,
          container: name,
        });
      }
    }
  }

  scope(pod: string, container = 'app') {
    return this.#scopes.get(`${pod}:${container}`);
  }

  /** The node's pid of the container's first process, also after a restart. */
  initOf({ podUid, container }: Scope) {
    return eventually(() =>
      this.host.sh(`for config in $(grep -ls '${podUid}/containers/${container}/' ${TASKS}/*/config.json); do
        pid=$(cat "\${config%/*}/init.pid") && grep -qv runc /proc/$pid/comm && echo $pid && exit; done; false`),
    );
  }

  /** Runs shell text with the container's own files and network. */
  async inside(scope: Scope, script: string) {
    const { stdout } = await this.host.exec([
      'nsenter',
      '-t',
      await this.initOf(scope),
      '-m',
      '-n',
      '/bin/sh',
      '-c',
      `PATH=/bin; ${script}`,
    ]);
    return stdout.trim();
  }

  /** The HTTP status that the node gets, or `000`. */
  async statusOf({ address }: Scope, port = 8080) {
    const curl = ['curl', '-s', '-m', '1', '-o', '/dev/null', '-w', '%{http_code}', `http://${address}:${port}/`];
    return (await this.host.exec(curl)).stdout;
  }

  async rulesOf(scope: Scope) {
    return this.host.sh(`nsenter -t ${await this.initOf(scope)} -n nft list ruleset`);
  }

  async launchIn(scopes: Scope[], faults: object[], phase: 'injected' | 'ready' | 'refused' = 'ready') {
    const step = this.stepIn(scopes, { faults });
    expect(await step.launch()).toMatchObject({ state: 'started' });
    for (const scope of scopes) await step.report(phase, scope);
    return step;
  }

  /** No process, mount or held file of Squall's. */
  nodeIsClear() {
    const traces = `grep squall/held /proc/mounts; ls /run/squall/held; ps -eo args | grep '[/]var/lib/squall/'; true`;
    return eventually(async () => expect(await this.host.sh(`{ ${traces}; } 2>/dev/null`)).toBe(''));
  }
}

export function usePods(pods: object[]) {
  const rig = new PodRig();
  beforeAll(async () => {
    await rig.start([NODES]);
    await rig.create(pods);
  });
  afterEach(async () => {
    for (const step of rig.steps.splice(0)) step.stop();
    await rig.nodeIsClear();
  });
  afterAll(() => rig.stop());
  return rig;
}
