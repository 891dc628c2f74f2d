import { expect, test } from 'vitest';
import { faultOf, mesh, refusalOf, resource, templateOf, variable, WEB } from './support.ts';

const delay = { action: 'delay', delay: { latency: '1.5s' } };
const late = { type: 'network-latency', latency: '1.5s', direction: 'out' };
const io = { volumePath: '/data', methods: ['READ', 'fsync'] };
const ioCalls = { operations: ['read', 'sync'], process: variable('io-process') };
const method = { class: 'shop.Cart', method: 'total' };
const jvm = { process: variable('process'), single: true };
const inJvm = { ...method, subtypes: false, ...jvm };
const v4 = { 'ip-version': 4 };
const http = { port: 8080, path: '/cart/*', method: 'GET' };
const inbound = { ...http, direction: 'inbound' };
const db = { selector: { namespaces: ['db', 'cache'], labelSelectors: { role: 'primary' } }, mode: 'one' };
const dbPeer = { cluster: variable('cluster'), namespace: ['db', 'cache'], labels: { role: 'primary' }, instance: 1 };

// biome-ignore format: one mapping a line
test.each([
  ['PodChaos', { action: 'pod-kill' }, { type: 'pod-kill', method: 'delete', 'grace-period': '0s' }],
  ['PodChaos', { action: 'pod-kill', gracePeriod: 20 }, { type: 'pod-kill', method: 'delete', 'grace-period': '20s' }],
  ['PodChaos', { action: 'pod-failure', containerNames: ['a', 'b'] }, { type: 'pod-failure' }],
  ['PodChaos', { action: 'container-kill', containerNames: ['envoy'] }, { type: 'container-kill' }],
  ['NetworkChaos', delay, late],
  ['NetworkChaos', { ...delay, device: 'eth1', externalTargets: ['10.0.0.0/8:22', 'a.example'] }, { ...late, interface: 'eth1', peers: ['10.0.0.0/8:22', 'a.example'], ...v4 }],
  ['NetworkChaos', { ...delay, direction: 'from', target: db }, { ...late, direction: 'in', peers: [dbPeer], ...v4 }],
  ['NetworkChaos', { ...delay, action: 'netem', duplicate: { duplicate: '5' }, corrupt: { corrupt: '2' } }, { ...late, duplicate: '5%', corrupt: '2%' }],
  ['NetworkChaos', { action: 'delay', delay: { latency: '20ms', reorder: { reorder: '50', gap: 4 } } }, { type: 'network-reorder', percent: '20%', latency: '20ms', direction: 'out' }],
  // Squall's own default for loss is in, and for a partition both.
  ['NetworkChaos', { action: 'loss', loss: { loss: '0.5', correlation: '25' } }, { type: 'network-loss', percent: '0.5%', correlation: '25%', direction: 'out' }],
  ['NetworkChaos', { action: 'partition' }, { type: 'network-partition', direction: 'out', ...v4 }],
  ['NetworkChaos', { action: 'partition', direction: 'both', target: db }, { type: 'network-partition', direction: 'both', peers: [dbPeer], ...v4 }],
  ['NetworkChaos', { action: 'corrupt', corrupt: { corrupt: '3' } }, { type: 'network-corrupt', percent: '3%', direction: 'out' }],
  ['NetworkChaos', { action: 'duplicate', duplicate: { duplicate: '3' } }, { type: 'network-duplicate', percent: '3%', direction: 'out' }],
  ['NetworkChaos', { action: 'bandwidth', bandwidth: { rate: '1mbps', limit: 100000, buffer: 1 } }, { type: 'network-bandwidth', rate: '8000kbit/s', queue: '100ms', direction: 'out' }],
  ['NetworkChaos', { action: 'netem', rate: { rate: '1mbit' } }, { type: 'network-bandwidth', rate: '1000kbit/s', direction: 'out' }],
  ['StressChaos', { stressors: { cpu: { workers: 2, load: 70 } } }, { type: 'cpu-stress', cores: 2, load: '70%' }],
  ['StressChaos', { stressors: { cpu: { workers: 1, options: ['--cpu 3', '--timeout 10'] } } }, { type: 'cpu-stress', cores: 3, duration: '10s' }],
  ['StressChaos', { stressors: { cpu: { workers: 0 }, memory: { workers: 4, size: '256M' } } }, { type: 'memory-stress', size: '256MB' }],
  ['StressChaos', { stressors: { memory: { workers: 1, size: '1Gi' } } }, { type: 'memory-stress', size: '1GiB' }],
  ['StressChaos', { stressors: { memory: { workers: 1, size: '40%' } } }, { type: 'memory-stress', percent: '40%' }],
  ['IOChaos', { ...io, action: 'latency', delay: '100ms', path: '/data/db/**/*', percent: 40 }, { type: 'io-delay', delay: '100ms', path: '/data/db', percent: '33.33%', ...ioCalls }],
  ['IOChaos', { ...io, action: 'fault', errno: 28 }, { type: 'io-error', errno: 28, path: '/data', percent: '100%', ...ioCalls }],
  ['IOChaos', { ...io, action: 'fault', errno: 5, path: '/data/db', methods: ['unlink', 'rmdir'] }, { type: 'io-error', errno: 5, path: '/data/db', recursive: false, percent: '100%', ...ioCalls, operations: ['delete'] }],
  ['DNSChaos', { action: 'error' }, { type: 'dns-failure', domains: ['*'], error: 'servfail' }],
  ['DNSChaos', { action: 'random', patterns: ['pay.*'] }, { type: 'dns-failure', domains: ['pay.*'], address: '192.0.2.1' }],
  ['HTTPChaos', { ...http, target: 'Response', abort: true }, { type: 'http-abort', at: 'response', ...inbound }],
  ['HTTPChaos', { ...http, target: 'Request', delay: '2s', request_headers: { canary: 'yes' } }, { type: 'http-delay', delay: '2s', header: ['canary: yes'], ...inbound }],
  ['HTTPChaos', { ...http, target: 'Response', replace: { code: 500, body: btoa('down') } }, { type: 'http-rewrite', status: 500, body: 'down', ...inbound }],
  ['HTTPChaos', { ...http, target: 'Request', replace: { method: 'PUT' } }, { type: 'http-rewrite', 'request-method': 'PUT', ...inbound }],
  ['JVMChaos', { ...method, action: 'latency', latency: 2000 }, { type: 'jvm-delay', delay: '2s', ...inJvm }],
  ['JVMChaos', { ...method, action: 'exception', exception: 'java.io.IOException("gone")' }, { type: 'jvm-exception', exception: 'java.io.IOException', message: 'gone', ...inJvm }],
  ['JVMChaos', { ...method, action: 'return', returnValue: '"free"' }, { type: 'jvm-return', value: 'free', ...inJvm }],
  ['JVMChaos', { action: 'gc' }, { type: 'jvm-gc', count: 1, ...jvm }],
  ['JVMChaos', { action: 'stress', cpuCount: 2 }, { type: 'cpu-stress', cores: 2 }],
  ['JVMChaos', { action: 'stress', memType: 'heap' }, { type: 'jvm-heap-fill', percent: '100%', ...jvm }],
  ['JVMChaos', { action: 'mysql', mysqlConnectorVersion: '8', table: 'carts', sqlType: 'select', latency: 50 }, { type: 'jvm-delay', preset: 'jdbc', driver: 'com.mysql.cj', statement: 'select', table: 'carts', delay: '50ms', ...jvm }],
])('%s %j', (kind, spec, fault) => {
  expect(faultOf(mesh(kind, spec))).toEqual({ duration: '30s', ...fault });
});

const folder = variable('folder');
// biome-ignore format: one mapping a line
test.each([
  ['stress-cpu', { load: 30 }, { type: 'cpu-stress', cores: 1, load: '30%' }],
  ['stress-mem', { size: '2GB' }, { type: 'memory-stress', size: '2GB' }],
  ['disk-fill', { size: '5GiB' }, { type: 'disk-fill', path: folder, size: '5GiB' }],
  ['disk-write-payload', { 'payload-process-num': 3 }, { type: 'disk-io-stress', path: folder, mode: 'write', workers: 3 }],
  ['network-delay', { latency: '10ms', 'egress-port': '3306', 'ip-address': '10.0.0.9' }, { type: 'network-latency', latency: '10ms', direction: 'out', 'remote-port': '3306', peers: ['10.0.0.9'], ...v4 }],
  ['network-loss', { percent: '5', 'source-port': '80', 'ip-protocol': 'tcp' }, { type: 'network-loss', percent: '5%', direction: 'out', 'local-port': '80', protocol: 'tcp', ...v4 }],
  ['network-partition', { direction: 'from', hostname: 'db.internal' }, { type: 'network-partition', direction: 'in', peers: ['db.internal'], ...v4 }],
  ['network-down', { device: 'eth1', duration: '5s' }, { type: 'network-partition', direction: 'both', interface: 'eth1', duration: '5s' }],
  ['network-dns', { 'dns-domain-name': 'db.internal', 'dns-ip': '10.0.0.1' }, { type: 'dns-failure', domains: ['db.internal'], address: '10.0.0.1' }],
  ['process', { process: 'nginx', signal: 15 }, { type: 'process-kill', program: 'nginx', signal: 15 }],
  ['process', { process: 'nginx', signal: 19 }, { type: 'process-pause', program: 'nginx' }],
  ['jvm-latency', { ...method, pid: 77, latency: 5 }, { type: 'jvm-delay', delay: '5ms', ...inJvm }],
])('PhysicalMachineChaos %s %j', (action, settings, fault) => {
  const spec = { action, [action]: settings, mode: 'all', address: ['10.0.0.5:31767'], duration: '30s' };
  expect(faultOf(resource('PhysicalMachineChaos', spec))).toEqual({ duration: '30s', ...fault });
  expect(templateOf(resource('PhysicalMachineChaos', spec)).target.ids).toEqual([variable('host')]);
});

test.each([
  ['ec2-stop', 'ec2-stop'],
  ['ec2-restart', 'ec2-reboot'],
])('AWSChaos %s', (action, type) => {
  const spec = { action, awsRegion: 'eu-west-1', ec2Instance: 'i-0abc', secretName: 'aws', duration: '2m' };
  const { target, faults } = templateOf(resource('AWSChaos', spec));
  expect({ target, faults }).toEqual({ target: { ids: ['i-0abc'] }, faults: [{ type, args: { duration: '2m' } }] });
});

test('a ? in a domain is spelled out', () => {
  const { domains } = faultOf(mesh('DNSChaos', { action: 'error', patterns: ['db.?z', 'a?b.example'] }));
  expect(domains).toHaveLength(36 + 37);
  expect(domains).toEqual(expect.arrayContaining(['db.az', 'db.9z', 'a-b.example']));
});

test('a fault with no end gets one, and says so', () => {
  const { faults, comments } = templateOf(resource('PodChaos', { ...WEB, action: 'pod-failure' }));
  expect(faults[0].args.duration).toBe('1m');
  expect(comments).toMatch(/Changed: The source never ends pod-failure/);
});

// biome-ignore format: one case a line
test.each([
  ['TimeChaos', { timeOffset: '1h' }, /^no-fault: .*TimeChaos/],
  ['NetwrkChaos', delay, /^invalid: .*Did you mean "NetworkChaos"/],
  ['IOChaos', { ...io, action: 'mistake' }, /^no-fault: spec.action = "mistake"/],
  ['JVMChaos', { action: 'ruleData', ruleData: 'RULE x' }, /^no-fault: .*ruleData/],
  ['JVMChaos', { ...method, action: 'return', returnValue: 'Runtime.getRuntime()' }, /not an expression/],
  ['JVMChaos', { action: 'mysql', database: 'shop', latency: 5 }, /^no-equivalent: spec.database/],
  ['IOChaos', { ...io, action: 'fault', errno: 5, path: '/data/*.log' }, /^no-equivalent: .*not a pattern/],
  ['IOChaos', { ...io, action: 'fault', errno: 5, path: '/data/../etc/**' }, /^no-equivalent: .*outside volumePath/],
  ['IOChaos', { ...io, action: 'fault', errno: 5, methods: ['setattr'] }, /^no-equivalent: .*only together; name both/],
  ['NetworkChaos', { action: 'partition', target: {} }, /^invalid: spec.target.selector is missing/],
  ['HTTPChaos', { ...http, target: 'Response', abort: true, code: 200 }, /^no-equivalent: .*spec.code/],
  ['StressChaos', { stressngStressors: '--clone 2' }, /^no-equivalent: spec.stressngStressors/],
  ['StressChaos', { stressors: { cpu: { workers: 1, options: ['--exec 1'] } } }, /--exec/],
  ['StressChaos', { stressors: { cpu: { workers: 0 } } }, /^invalid: .*no effect/],
  ['NetworkChaos', { ...delay, direction: 'both' }, /^invalid: .*needs a target/],
  ['NetworkChaos', { action: 'delay', delay: { latency: '10' } }, /^invalid: .*with a unit/],
  ['NetworkChaos', { ...delay, rate: { rate: '1mbit' } }, /^no-equivalent: .*clashes with network-latency/],
  ['NetworkChaos', { ...delay, target: { ...db, selector: { nodes: ['a'] } } }, /^no-equivalent: spec.target.selector.nodes/],
])('refuses %s %j', (kind, spec, reason) => {
  expect(refusalOf(mesh(kind, spec))).toMatch(reason);
});

const machine = (action, settings, more = { address: ['10.0.0.5:31767'] }) =>
  resource('PhysicalMachineChaos', { action, [action]: settings, mode: 'all', ...more });

test("a machine's labels are not taken for EC2 tags", () => {
  const { target, comments } = templateOf(machine('stress-cpu', { load: 30 }, { selector: WEB.selector }));
  expect(target).toEqual({ ids: [variable('host')], percent: '100%' });
  expect(comments).toMatch(/Set host: .*"shop".*"app":"web"/);
});

const check = { successThreshold: 3, http: { url: 'http://10.0.0.1/up', criteria: { statusCode: '200' } } };
// biome-ignore format: one case a line
test.each([
  [/Changed: Without .*workers/, mesh('StressChaos', { stressors: { memory: { workers: 4, size: '1G' } } })],
  [/Changed: Without .*fill-by-fallocate/, machine('disk-fill', { size: '1G', 'fill-by-fallocate': false })],
  [/Changed: Without .*successThreshold/, resource('StatusCheck', check)],
  [/Note: In place of .*secretName/, resource('AWSChaos', { action: 'ec2-stop', awsRegion: 'eu-west-1', ec2Instance: 'i-0abc', secretName: 'aws' })],
])('says %s', (comment, source) => {
  expect(templateOf(source).comments).toMatch(comment);
});
