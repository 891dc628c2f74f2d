import { expect, test } from 'vitest';
import { faultOf, outline, refusalOf, templateOf, variable, WEB } from './support.ts';

const ALARM = 'arn:aws:cloudwatch:us-east-1:111122223333:alarm:errors';
const hosts = { resourceType: 'aws:ec2:instance', resourceTags: { app: 'web' }, selectionMode: 'ALL' };
const inCluster = { clusterIdentifier: 'arn:aws:eks:us-east-1:111122223333:cluster/prod', namespace: 'shop' };
const pods = (selectorType = 'labelSelector', selectorValue = 'app=web') => ({
  resourceType: 'aws:eks:pod',
  selectionMode: 'COUNT(1)',
  parameters: { ...inCluster, selectorType, selectorValue },
});
const fis = (actions, aim = hosts, more = {}) => ({
  description: 'A trial',
  roleArn: 'arn:aws:iam::111122223333:role/fis',
  stopConditions: [{ source: 'none' }],
  targets: { aim },
  actions,
  ...more,
});
const onHosts = (actionId, parameters, more = {}) => ({ actionId, parameters, targets: { Instances: 'aim' }, ...more });
const run = (name, given, { duration = 'PT2M', ...more } = {}) =>
  onHosts(
    'aws:ssm:send-command',
    {
      documentArn: `arn:aws:ssm:us-east-1::document/AWSFIS-Run-${name}`,
      documentParameters: JSON.stringify({ DurationSeconds: '120', InstallDependencies: 'True', ...given }),
      duration,
    },
    more,
  );
const onPods = (name, parameters) => ({
  actionId: `aws:eks:pod-${name}`,
  parameters: { duration: 'PT2M', kubernetesServiceAccount: 'fis', ...parameters },
  targets: { Pods: 'aim' },
});
const v4 = { 'ip-version': 4 };

// biome-ignore format: one mapping a line
test.each([
  [run('CPU-Stress', { CPU: '0', LoadPercent: '80' }), { type: 'cpu-stress', load: '80%' }],
  [run('Memory-Stress', { Percent: '60' }), { type: 'memory-stress', percent: '60%' }],
  [run('IO-Stress', {}), { type: 'disk-io-stress', path: variable('folder'), workers: 1 }],
  [run('Disk-Fill', {}), { type: 'disk-fill', path: '/', percent: '95%' }],
  [run('Kill-Process', { ProcessName: 'nginx' }), { type: 'process-kill', program: 'nginx', signal: 'SIGTERM' }],
  [run('Network-Blackhole-Port', { Protocol: 'tcp', Port: '80' }), { type: 'network-partition', direction: 'in', protocol: 'tcp', 'local-port': 80, ...v4 }],
  [run('Network-Blackhole-Port', { Protocol: 'udp', Port: '53', TrafficType: 'egress' }), { type: 'network-partition', direction: 'out', protocol: 'udp', 'remote-port': 53, ...v4 }],
  [run('Network-Latency', {}), { type: 'network-latency', latency: '200ms', direction: 'out', interface: 'eth0' }],
  [run('Network-Latency-Sources', { Sources: 'db.internal, us-east-1a' }), { type: 'network-latency', latency: '200ms', jitter: '10ms', direction: 'in', peers: ['db.internal', { zone: 'us-east-1a' }], ...v4 }],
  [run('Network-Packet-Loss', { Interface: 'ens5' }), { type: 'network-loss', percent: '7%', direction: 'out', interface: 'ens5' }],
  [run('Network-Packet-Loss-Sources', { Sources: 'All', TrafficType: 'egress', LossPercent: '20' }), { type: 'network-loss', percent: '20%', direction: 'out', ...v4 }],
  [run('CPU-Stress', { DurationSeconds: '600' }, { duration: 'PT2M' }), { type: 'cpu-stress' }],
  [onHosts('aws:ec2:stop-instances', { startInstancesAfterDuration: 'PT2M' }), { type: 'ec2-stop' }],
  [onHosts('aws:ec2:stop-instances', {}), { type: 'ec2-stop', duration: '5m' }],
  [onHosts('aws:ec2:reboot-instances', {}), { type: 'ec2-reboot', duration: '5m' }],
  [onPods('delete', { duration: undefined, gracePeriodSeconds: '5' }), { type: 'pod-kill', method: 'delete', 'grace-period': '5s', duration: '1m' }],
  [onPods('cpu-stress', { workers: '2', percent: '50' }), { type: 'cpu-stress', cores: 2, load: '50%' }],
  [onPods('memory-stress', {}), { type: 'memory-stress', percent: '80%' }],
  [onPods('io-stress', { workers: '3' }), { type: 'disk-io-stress', path: variable('folder'), workers: 3 }],
  [onPods('network-latency', { delayMilliseconds: '1500' }), { type: 'network-latency', latency: '1.5s', jitter: '10ms', direction: 'out', ...v4 }],
  [onPods('network-packet-loss', { sources: '10.0.0.0/8' }), { type: 'network-loss', percent: '7%', direction: 'out', peers: ['10.0.0.0/8'], ...v4 }],
  [onPods('network-blackhole-port', { protocol: 'tcp', port: '5432', trafficType: 'egress' }), { type: 'network-partition', direction: 'out', protocol: 'tcp', 'remote-port': 5432, ...v4 }],
])('%j', (action, fault) => {
  expect(faultOf(fis({ action }, action.targets.Pods ? pods() : hosts))).toEqual({ duration: '2m', ...fault });
});

const zone = (...values) => ({ path: 'Placement.AvailabilityZone', values });
const shop = { cluster: 'prod', namespace: 'shop', instance: 1 };
// biome-ignore format: one case a line
test.each([
  [{ ...hosts, selectionMode: 'PERCENT(25)', filters: [zone('us-east-1a'), { path: 'State.Name', values: ['running'] }] }, { labels: { app: 'web' }, zone: 'us-east-1a', percent: '25%' }],
  [{ ...hosts, resourceTags: {}, resourceArns: ['arn:aws:ec2:us-east-1:111122223333:instance/i-0abc'] }, { ids: ['i-0abc'], percent: '100%' }],
  [pods('labelSelector', 'app=web,env notin (a,b)'), { ...shop, labels: { app: 'web' }, expressions: [{ key: 'env', operator: 'NotIn', values: ['a', 'b'] }] }],
  [pods('deploymentName', 'web'), { ...shop, workload: 'deployment/web' }],
  [pods('podName', 'web-0'), { ...shop, pods: ['web-0'] }],
])('%j aims at %j', (aim, target) => {
  const action = aim.parameters ? onPods('cpu-stress', {}) : run('CPU-Stress', {});
  expect(templateOf(fis({ action }, aim)).target).toEqual(target);
});

test('says what became of the role, the version of a document and the memory workers', () => {
  const action = run('Memory-Stress', { Percent: '60', Workers: '4' });
  action.parameters.documentVersion = '2';
  const { comments } = templateOf(fis({ action }));
  for (const said of [/Note: In place of roleArn/, /Changed: Without .*documentVersion/, /Changed: Without .*Workers/])
    expect(comments).toMatch(said);
});

test('actions start together or after others, and stop conditions are checks', () => {
  const actions = {
    disk: run('Disk-Fill', {}, { startAfter: ['wait'] }),
    wait: { actionId: 'aws:fis:wait', parameters: { duration: 'PT1M' }, startAfter: ['cpu', 'loss'] },
    cpu: run('CPU-Stress', {}),
    loss: run('Network-Packet-Loss', {}),
  };
  const template = templateOf(
    fis(actions, hosts, { stopConditions: [{ source: 'aws:cloudwatch:alarm', value: ALARM }] }),
  );
  expect(outline(template)).toEqual(['cpu-stress + network-loss 2m', 'noop 1m', 'disk-fill 2m']);
  expect(template.observability).toEqual({ assertion: [{ alarm: ALARM }] });
});

test('a Chaos Mesh resource inside an action', () => {
  const parameters = {
    kubernetesApiVersion: 'chaos-mesh.org/v1alpha1',
    kubernetesKind: 'PodChaos',
    kubernetesNamespace: 'chaos',
    kubernetesSpec: JSON.stringify({ ...WEB, action: 'pod-failure', duration: '5m' }),
    maxDuration: 'PT2M',
  };
  const action = { actionId: 'aws:eks:inject-kubernetes-custom-resource', parameters, targets: { Cluster: 'aim' } };
  const aim = { resourceType: 'aws:eks:cluster', resourceArns: [inCluster.clusterIdentifier], selectionMode: 'ALL' };
  const template = templateOf(fis({ action }, aim));
  expect([template.target.cluster, outline(template)]).toEqual(['prod', ['pod-failure 2m']]);
});

test('CloudFormation, with short tags, defaults and what only the stack knows', () => {
  const template = templateOf(`
Parameters:
  Seconds: { Type: Number, Default: 90 }
  App: { Type: String }
Resources:
  Errors: { Type: AWS::CloudWatch::Alarm, Properties: { AlarmName: web-errors } }
  BusyHosts:
    Type: AWS::FIS::ExperimentTemplate
    Properties:
      RoleArn: !GetAtt Role.Arn
      StopConditions: [{ Source: "aws:cloudwatch:alarm", Value: !GetAtt Errors.Arn }]
      Targets:
        aim: { ResourceType: "aws:ec2:instance", ResourceTags: { app: !Ref App }, SelectionMode: COUNT(1) }
      Actions:
        cpu:
          ActionId: aws:ssm:send-command
          Targets: { Instances: aim }
          Parameters:
            documentArn: !Sub arn:aws:ssm:${variable('AWS::Region')}::document/AWSFIS-Run-CPU-Stress
            documentParameters: !Sub '{"DurationSeconds": "${variable('Seconds')}"}'
`);
  expect(template).toMatchObject({ id: 'busy-hosts', observability: { assertion: [{ alarm: 'web-errors' }] } });
  expect([template.vars, template.target.labels]).toEqual([{ app: 'change-me' }, { app: variable('app') }]);
  expect(outline(template)).toEqual(['cpu-stress 1m30s']);
});

const cpu = run('CPU-Stress', {});
const shell = onHosts('aws:ssm:send-command', { documentArn: 'arn:aws:ssm:us-east-1::document/AWS-RunShellScript' });
// biome-ignore format: one case a line
test.each([
  [fis({ cpu, shell, end: onHosts('aws:ec2:terminate-instances', {}) }), /^no-fault: .*AWS-RunShellScript, aws:ec2:terminate-instances/],
  [fis({ cpu }, { ...hosts, filters: [{ path: 'VpcId', values: ['vpc-1'] }] }), /^no-equivalent: .*VpcId/],
  [fis({ cpu }, { ...hosts, filters: [zone()] }), /^invalid: .*values is missing/],
  [fis({ cpu }, { ...hosts, filters: [zone('us-east-1a', 'us-east-1b')] }), /one zone/],
  [fis({ cpu }, { ...hosts, resourceTags: {}, filters: [zone('us-east-1a')] }), /^invalid: .*resourceTags/],
  [fis({ cpu }, hosts, { experimentOptions: { accountTargeting: 'multi-account' } }), /multi-account/],
  [fis({ cpu: { ...cpu, startAfter: ['cpu'] } }), /^invalid: .*circle/],
  [fis({ cpu, again: cpu }), /clashes/],
  [fis({ slow: run('Network-Latency-Sources', { Sources: 'S3' }) }), /cannot turn S3/],
  [fis({ slow: run('Network-Latency-Sources', { Sources: 'ALL', FlowsPercent: '50' }) }), /share of the flows/],
])('refusal %#', (source, reason) => {
  expect(refusalOf(source)).toMatch(reason);
});

test('deletes the whole pod when the target names a container', () => {
  const parameters = { clusterIdentifier: 'c', namespace: 'shop', selectorType: 'podName', selectorValue: 'web-0' };
  const pods = {
    resourceType: 'aws:eks:pod',
    selectionMode: 'ALL',
    parameters: { ...parameters, targetContainerName: 'side' },
  };
  const actions = { kill: { actionId: 'aws:eks:pod-delete', targets: { Pods: 'pods' } } };
  expect(templateOf({ actions, targets: { pods } }).target).toEqual({
    cluster: 'c',
    namespace: 'shop',
    pods: ['web-0'],
    percent: '100%',
  });
});

test('does not call a stack invalid for a value that only the deployed stack knows', () => {
  const hosts = {
    ResourceType: 'aws:ec2:instance',
    SelectionMode: { 'Fn::If': ['Big', 'ALL', 'COUNT(1)'] },
    ResourceTags: { app: 'web' },
  };
  const Actions = { boot: { ActionId: 'aws:ec2:reboot-instances', Targets: { Instances: 'hosts' } } };
  const Trial = { Type: 'AWS::FIS::ExperimentTemplate', Properties: { Actions, Targets: { hosts } } };
  expect(refusalOf({ Resources: { Trial } })).toMatch(/^no-equivalent: .*SelectionMode.*once the stack is deployed/);
});
