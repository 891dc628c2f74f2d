import { kubernetesApi } from '../../shared/aws/kubernetes.ts';
import { defaultPolicy } from '../../shared/policy/defaults.ts';
import { previewPlan } from '../../shared/run/preview.ts';
import { type Row, row } from '../row.ts';
import { fromTests } from '../support/from-tests.ts';
import { standInCluster } from '../support/stand-in-cluster.ts';
import { medianOf } from '../support/timing.ts';

const [PODS, NODES, TARGETS] = [5000, 200, 100];
const GOAL_MS = 3000;

/** The real adapter against a stand-in API in this process, whose own time counts too. EC2, SSM and the table are in memory. */
export async function rows(): Promise<Row[]> {
  const { memoryServices } = await fromTests('support/memory/services.ts');
  const { selector, specOf } = await fromTests('support/memory/specs.ts');
  const s = memoryServices({ hosts: 0, policy: { ...defaultPolicy('production'), clusters: ['prod'] } });
  const instanceIds = Array.from({ length: NODES }, () => s.fleet.add({ squall: 'pods' }).instance.id);
  const spec = specOf({ targets: [selector({ instances: TARGETS }, { cluster: 'prod', namespace: 'shop' })] });
  const { access, close } = await standInCluster(PODS, instanceIds);
  const ms = await medianOf(3, async () => {
    const from = performance.now();
    const { plan, refusal } = await previewPlan({ ...s, kubernetes: kubernetesApi(async () => access) }, spec);
    if (refusal || plan?.targets.length !== TARGETS || plan.clusterSizes?.prod !== PODS) {
      throw new Error(`The plan is wrong: ${refusal?.reason ?? JSON.stringify(plan?.limits)}`);
    }
    return performance.now() - from;
  }).finally(close);
  return [row(`Planning ${PODS} pods on ${NODES} nodes, ms`, ms, { goal: `under ${GOAL_MS}`, met: ms < GOAL_MS })];
}
