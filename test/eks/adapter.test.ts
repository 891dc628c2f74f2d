import { expect, test } from 'vitest';
import { standInCluster } from '../../bench/support/stand-in-cluster.ts';
import { kubernetesApi } from '../../shared/aws/kubernetes.ts';
import { systemTools } from '../support/system-tools.ts';

test.runIf(systemTools({ openssl: 'openssl' }))('a list of several pages comes back whole', async () => {
  const { access, close } = await standInCluster(1001, ['i-0abc']);
  const pods = await kubernetesApi(async () => access)
    .pods('prod', 'shop')
    .finally(close);
  expect(new Set(pods.map(({ uid }) => uid)).size).toBe(1001);
  expect(pods[1000]).toMatchObject({ workload: 'deployment/orders', node: 'node-0', readySince: Date.UTC(2026, 0) });
});
