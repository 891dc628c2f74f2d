import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { sandboxPolicy } from '../../../sandbox/shop/policy.ts';
import { toNode, toPod } from '../../../shared/aws/kubernetes-objects.ts';
import { packagePath } from '../../../shared/package-path.ts';
import { parsePolicy } from '../../../shared/policy/parse.ts';
import { parseTemplates } from '../../../shared/template/parse.ts';
import { read, refusal } from '../template/support.ts';

const pods = (more = 'instance: 1') => `target: { cluster: prod, namespace: shop, ${more} }`;
const kill = '{ type: pod-kill }';

test('a selector and a readiness check are read as kubectl spells them', () => {
  const target = pods(
    'workload: deploy/orders, pods: [a, b], expressions: { key: tier, operator: notin, values: web }',
  );
  const { targets, assertions } = read(`${target}\nobservability: { assertion: { ready: sts/db, at-least: 75% } }`);
  expect(targets).toMatchObject([
    {
      workload: 'deployment/orders',
      amount: { instances: 2 },
      expressions: [{ key: 'tier', operator: 'NotIn', values: ['web'] }],
    },
  ]);
  expect(assertions[0].ready).toEqual({
    cluster: 'prod',
    namespace: 'shop',
    workload: 'statefulset/db',
    atLeast: { percent: 75 },
  });
});

test.each([
  ['target: { cluster: prod, app: orders, instance: 1 }', /Add namespace, or kind: node/],
  ['target: { cluster: prod, namespace: kube-system, instance: 1 }', /never targets/],
  ['target: { cluster: prod, kind: node, container: a, instance: 1 }', /nodes are selected by/],
  [pods('workload: orders, instance: 1'), /deployment\/orders/],
  [pods('pods: [], instance: 1'), /empty/],
  [pods('container: "docker://a", instance: 1'), /by its name/],
  [pods('expressions: [{ key: a, operator: In }], instance: 1'), /needs values/],
  [`faults: [${kill}]`, /cannot be aimed at a host/],
  [`${pods()}\nfaults: [{ type: ec2-reboot }]`, /cannot be aimed at a pod/],
  [`${pods()}\nfaults: [${kill}, ${kill}]`, /no step can follow/],
  [`${pods('ramp: [10, 20]')}\nfaults: [${kill}]`, /cannot ramp/],
  [`${pods('container: a, instance: 1')}\nfaults: [${kill}]`, /whole pod/],
  ['observability: { assertion: { ready: deploy/a, cluster: prod } }', /namespace: shop/],
])('%s is refused', (text, words) => expect(refusal(text)).toMatch(words));

test.each(readdirSync(packagePath('examples/kubernetes')))('examples/kubernetes/%s is valid', (file) => {
  const { policy } = parsePolicy({ file: 'squall.yaml', text: sandboxPolicy(['sandbox']) });
  const text = readFileSync(packagePath('examples/kubernetes', file), 'utf8');
  expect(parseTemplates({ file, text, vars: {} }, policy)).toMatchObject({ problems: [], templates: { length: 1 } });
});

test.each([
  [{}, 'Amazon Linux 2023.9', 'aws:///us-east-1a/i-0abc', { kind: 'linux', instanceId: 'i-0abc', zone: 'us-east-1a' }],
  [{}, 'Bottlerocket OS 1.40.0 (aws-k8s-1.33)', 'aws:///us-east-1a/i-0abc', { kind: 'Bottlerocket' }],
  [{ 'eks.amazonaws.com/compute-type': 'auto' }, 'Bottlerocket (EKS Auto)', '', { kind: 'EKS Auto Mode' }],
  [
    { 'eks.amazonaws.com/compute-type': 'fargate' },
    '',
    'aws:///us-east-1a/0f1e/fargate-ip-10-0-0-1',
    { kind: 'Fargate', instanceId: undefined },
  ],
])('a node with %j and %s', (labels, osImage, providerID, expected) => {
  expect(toNode({ metadata: { labels }, spec: { providerID }, status: { nodeInfo: { osImage } } })).toMatchObject(
    expected,
  );
});

test("a pod's default container comes first, and one that is not running has no id", () => {
  const metadata = { annotations: { 'kubectl.kubernetes.io/default-container': 'app' } };
  const containerStatuses = [
    { name: 'proxy', containerID: 'containerd://1', state: { waiting: {} } },
    { name: 'app', containerID: 'containerd://2', state: { running: {} } },
  ];
  const pod = toPod({
    metadata,
    spec: { containers: [{ name: 'proxy' }, { name: 'app' }] },
    status: { containerStatuses },
  });
  expect(pod.containers).toEqual([{ name: 'app', id: 'containerd://2' }, { name: 'proxy' }]);
});
