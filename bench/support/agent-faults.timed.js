import { describe } from 'vitest';
import { canTestFaults } from '../../test/agent/support/needs.ts';
import { reaches, webServer } from '../../test/agent/support/observe.ts';
import { POD_FAULTS } from '../../test/agent/support/pod-faults.ts';
import { usePods, webPod } from '../../test/agent/support/pods.ts';
import { useRig } from '../../test/agent/support/rig.ts';
import { clusterTools } from '../../test/support/cluster.ts';
import { faultSuite } from './timed-suite.js';

// The agent's faults whose tests do not go through `faultSuite`.

describe.runIf(canTestFaults() && (await clusterTools()))('in a pod', () => {
  const rig = usePods([webPod('target')]);
  const failure = POD_FAULTS.find(({ type }) => type === 'pod-failure');
  const inPod = {
    args: {},
    step: (plan) => rig.stepIn([rig.scope('target')], plan),
    observe: () => failure.observe(rig, rig.scope('target')),
  };
  faultSuite(rig, [
    { ...inPod, type: 'pod-failure' },
    { ...inPod, type: 'container-kill', healsItself: true },
  ]);
});

describe.runIf(canTestFaults())('on a host', () => {
  const rig = useRig(2);
  faultSuite(rig, [
    {
      type: 'traffic-record',
      args: { name: 'timed', port: 8080 },
      arrange: (host) => webServer(host),
      // The rig's leases name no place for a recording, so this one is written once and lasts.
      step(plan) {
        const step = rig.step({ ...plan, leaseTimeoutMs: 60_000 });
        const { lease } = step;
        step.abandon();
        lease.links.recording = { url: `${rig.url}/recording`, fields: {} };
        rig.bucket.objects.set('/recording', '').set(new URL(step.plan.leaseUrl).pathname, JSON.stringify(lease));
        return step;
      },
      async observe(host, peer) {
        await reaches(peer, host);
        // The first upload may be only the notes.
        const uploads = rig.bucket.log.filter((line) => line === 'POST /recording');
        return uploads.length > 1 && (await host.sh('nft list tables')).includes('squall');
      },
    },
  ]);
});
