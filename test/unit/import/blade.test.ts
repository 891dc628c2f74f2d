import { expect, test } from 'vitest';
import { faultOf, outline, refusalOf, results, templateOf, variable } from './support.ts';

const leaving = { direction: 'out', interface: 'eth0' };
const v4 = { 'ip-version': 4 };
const j = { process: 'j', single: true };
const method = { process: 'shop.jar', single: true, class: 'shop.Cart', subtypes: false, method: 'total' };
const METHOD = '--process shop.jar --classname shop.Cart --methodname total';
const POD = '--namespace shop --names web-0';

// biome-ignore format: one mapping a line
test.each([
  ['cpu fl --cpu-percent=60 --cpu-list 0,2-3', { type: 'cpu-stress', cores: 3, load: '60%', 'top-up': true }],
  ['mem load --mem-percent 50 --reserve 200', { type: 'memory-stress', percent: '50%' }],
  ['mem load --mode ram --reserve 200', { type: 'memory-stress', percent: '100%', headroom: '200MiB' }],
  ['disk fill --path /data --size 1000', { type: 'disk-fill', path: '/data', size: '1000MiB' }],
  ['disk fill --size 1 --reserve 2 --percent 80', { type: 'disk-fill', path: '/', percent: '80%' }],
  ['disk burn --read --write --size 4', { type: 'disk-io-stress', path: '/', mode: 'both', workers: 2, 'block-size': '4MiB' }],
  ['network delay --time 3000 --offset 10 --interface eth0 --local-port 80,8000-8080', { type: 'network-latency', latency: '3s', jitter: '10ms', 'local-port': '80,8000-8080', ...v4, ...leaving }],
  ['network loss --percent 5 --interface eth0 --destination-ip 10.0.0.0/8 --exclude-ip 10.0.0.1 --exclude-port 22', { type: 'network-loss', percent: '5%', peers: ['10.0.0.0/8'], 'exclude-peers': ['10.0.0.1'], 'exclude-port': '22', ...leaving }],
  ['network corrupt --percent 5 --interface eth0', { type: 'network-corrupt', percent: '5%', ...leaving }],
  ['network duplicate --percent 5 --interface eth0', { type: 'network-duplicate', percent: '5%', ...leaving }],
  ['network reorder --percent 25 --correlation 50 --interface eth0', { type: 'network-reorder', percent: '25%', latency: '10ms', ...leaving }],
  ['network drop --destination-port 80 --network-traffic in', { type: 'network-partition', direction: 'in', 'local-port': '80', ...v4 }],
  ['network drop --destination-port 80 --destination-ip 10.0.0.9', { type: 'network-partition', direction: 'out', 'remote-port': '80', peers: ['10.0.0.9'], ...v4 }],
  ['network drop --source-ip 10.0.0.9', { type: 'network-partition', direction: 'in', port: '1-65535', peers: ['10.0.0.9'], ...v4 }],
  ['network dns --domain a.example --ip 10.0.0.1', { type: 'dns-failure', domains: ['a.example'], address: '10.0.0.1' }],
  ['network dns_down', { type: 'dns-failure', domains: ['*'], error: 'timeout' }],
  ['process k --local-port 8080 --signal 15', { type: 'process-kill', port: '8080', signal: '15' }],
  ['process f --process "shop server"', { type: 'process-pause', process: 'shop server' }],
  ['process kill --process-cmd java', { type: 'process-kill', program: 'java', signal: 'KILL' }],
  ['systemd s --service nginx', { type: 'service-stop', unit: 'nginx' }],
  [`jvm delay ${METHOD} --time 4000 --effect-percent 10 --effect-count 5`, { type: 'jvm-delay', delay: '4s', percent: '10%', count: 5, ...method }],
  [`jvm tce ${METHOD} --exception java.lang.Error --exception-message=`, { type: 'jvm-exception', exception: 'java.lang.Error', ...method }],
  [`jvm return ${METHOD} --value 7`, { type: 'jvm-return', value: '7', ...method }],
  ['jvm oom --area HEAP --process shop.jar', { type: 'jvm-heap-fill', percent: '100%', process: 'shop.jar', single: true }],
  ['jvm full-gc --interval 500 --process shop.jar', { type: 'jvm-gc', interval: '500ms', process: 'shop.jar', single: true }],
  ['jvm cfl --cpu-count 2 --process shop.jar', { type: 'cpu-stress', cores: 2 }],
  ['mysql delay --time 5 --sqltype update --select carts --process j', { type: 'jvm-delay', delay: '5ms', preset: 'jdbc', driver: 'com.mysql', statement: 'update', table: 'carts', ...j }],
  ['psql delay --time 5 --process j', { type: 'jvm-delay', delay: '5ms', preset: 'jdbc', driver: 'org.postgresql', ...j }],
  ['servlet delay --time 5 --requestpath /a --method post --process j', { type: 'jvm-delay', delay: '5ms', preset: 'servlet', path: '/a', 'http-method': 'post', ...j }],
  ['jedis delay --time 5 --cmd get --key k --process j', { type: 'jvm-delay', delay: '5ms', preset: 'jedis', command: 'get', key: 'k', ...j }],
  ['dubbo delay --time 5 --consumer --service a.B --process j', { type: 'jvm-delay', delay: '5ms', preset: 'dubbo', service: 'a.B', side: 'consumer', ...j }],
  // The only delay that ChaosBlade counts in seconds.
  ['cplus delay --delayDuration 3 --breakLine price --processName shopd', { type: 'native-delay', delay: '3s', function: 'price', process: 'shopd', single: true }],
  ['cplus return --returnValue 0 --breakLine price --processName shopd', { type: 'native-return', value: '0', function: 'price', process: 'shopd', single: true }],
  ['cri container rm --container-id abc', { type: 'container-kill' }],
  [`k8s pod-pod delete ${POD}`, { type: 'pod-kill', method: 'delete' }],
  [`k8s pod-pod fail ${POD}`, { type: 'pod-failure' }],
  [`k8s pod-pod IO ${POD} --method read --path /data --errno 28 --percent 50`, { type: 'io-error', errno: 28, path: '/data', operations: ['read'], percent: '50%', process: variable('io-process') }],
])('%s', (words, fault) => {
  expect(faultOf(`blade create ${words} --timeout 90`)).toEqual({ duration: '1m30s', ...fault });
});

const [cluster, ids] = [variable('cluster'), [variable('host')]];
// biome-ignore format: one case a line
test.each([
  ['cpu load', { ids }],
  ['docker cpu load --container-name web', { ids, container: 'web' }],
  ['k8s node-cpu load --names a,b --evict-count 1', { cluster, kind: 'node', nodes: ['a', 'b'], instance: 1 }],
  ['k8s pod-cpu load --labels app=web,tier=a,tier=b --evict-percent 50', { cluster, namespace: 'default', labels: { app: 'web' }, expressions: [{ key: 'tier', operator: 'In', values: ['a', 'b'] }], percent: '50%' }],
  [`k8s container-cpu load ${POD} --container-names envoy`, { cluster, namespace: 'shop', pods: ['web-0'], container: 'envoy', percent: '100%' }],
])('%s aims at %j', (words, target) => {
  expect(templateOf(`blade c ${words}`).target).toEqual(target);
});

test.each([
  ['network loss --percent 5 --interface eth0 --force', 'Changed: Without --force'],
  ['cri container rm --container-id abc --force', 'Changed: Without --force'],
  ['cri cpu load --container-name web --container-namespace moby', 'Changed: Without --container-namespace'],
  ['jvm cfl --process shop.jar', 'Changed: Without --process'],
  [`k8s pod-pod delete ${POD} --kubeconfig prod`, 'Note: In place of --kubeconfig'],
])('%s says what became of its last flag', (words, comment) => {
  expect(templateOf(`blade create ${words}`).comments).toContain(comment);
});

test('a JVM that the source does not name is not every JVM', () => {
  expect(templateOf('blade c jvm full-gc').vars.process).toBe('change-me');
});

test('a script, as it is saved or pasted', () => {
  const script =
    '\uFEFF#!/bin/sh\r\n$ sudo ./blade create cpu load \\\r\n  --timeout 2m # busy\r\n\r\nblade destroy 1a2b\r\n';
  const [cpu, destroy] = results(script);
  expect([cpu.line, cpu.status, destroy.line, destroy.cause]).toEqual([2, 'imported', 5, 'no-experiment']);
  expect(cpu.templates[0].text).toContain('duration: 2m');
});

test("a resource's experiments run together, with lists or plain values", () => {
  const experiment = (target, action, flags) => ({
    scope: 'pod',
    target,
    action,
    matchers: Object.entries({ names: ['a', 'b'], timeout: '20', force: [''], ...flags }).map(([name, value]) => ({
      name,
      value,
    })),
  });
  const experiments = [experiment('cpu', 'fullload', {}), experiment('disk', 'burn', { read: ['true'] })];
  const template = templateOf({ apiVersion: 'chaosblade.io/v1alpha1', kind: 'ChaosBlade', spec: { experiments } });
  expect([outline(template), template.target.pods]).toEqual([['cpu-stress + disk-io-stress 20s'], ['a', 'b']]);
});

test.each([
  ['file delete --filepath /etc/hosts', /^no-fault: .*"file delete"/],
  ['jvm script --script-content abc', /^no-fault: .*"jvm script"/],
  ['network delay --interface eth0', /^invalid: --time is missing/],
  ['network drop', /^invalid: .*an address or a port/],
  ['network drop --destination-port 80', /^no-equivalent: .*--network-traffic/],
  ['network drop --source-ip 10.0.0.1 --network-traffic out', /^no-equivalent: .*--source-ip/],
  ['network loss --percent 5 --interface eth0 --destination-ip ,', /^invalid: .*lists nothing/],
  ['network loss --percent 5 --interface eth0 --local-port 1 --remote-port 2', /either port/],
  ['process kill --process java --count 1', /^no-equivalent: .*--count/],
  ['process kill --process java --exclude-process agent', /--exclude-process/],
  ['process kill --pid 1', /does not carry over/],
  ['cplus return --returnValue 0 --breakLine shop.cc:42 --processName shopd', /^no-equivalent: .*the function's name/],
  [`k8s pod-pod IO ${POD} --method unlink --path /data --errno 5`, /unlink and rmdir only together/],
  ['mysql delay --time 5 --database shop', /--database/],
  ['k8s pod-pod delete --labels app=web --evict-group zone', /--evict-group/],
  ['k8s pod-pod delete --labels app!=web', /^invalid: .*key=value/],
  ['k8s pod-pod delete --namespace shop', /^invalid: --names or --labels/],
  ['k8s node-pod delete --names a', /^invalid: .*scope pod/],
  ['cpu load --cpu-percent <0-100>', /^invalid: .*placeholder/],
  ['cpu load --cpu-count $(nproc)', /a shell would act on \$/],
  ['process kill --process “nginx”', /^invalid: “ comes from a word processor/],
  ['cpu load –timeout 5', /^invalid: – comes from a word processor/],
  ['cpu load; echo done', /a shell would act on ;/],
  ['process kill --process "`id`"', /a shell would act on/],
])('refuses %s', (words, reason) => {
  expect(refusalOf(`blade create ${words}`)).toMatch(reason);
});

test.each(['\n', ' \\\n\n', ' \\\n  # --local-port 80 \\\n', ' # the database \\\n', ' \\ # the database\n'])(
  'a command is refused, not widened, when %j cuts off its last flag',
  (between) => {
    const command = `blade create network loss --percent 50 --interface eth0${between}  --remote-port 3306`;
    expect(refusalOf(command)).toMatch(/^invalid: the flags on line \d are cut off/);
  },
);

test('a cut-off flag is known by any dash', () => {
  expect(refusalOf('blade create network loss --percent 5 --interface eth0\n  —remote-port 80')).toMatch(/cut off/);
});

test.each(['[root@web chaos]# ./', 'ann@web-1:~/chaos$ sudo '])('a command after the prompt %s', (prompt) => {
  expect(faultOf(`${prompt}blade create cpu load --timeout 5`)).toEqual({ type: 'cpu-stress', duration: '5s' });
});

test('a # in quotes does not end a continued command', () => {
  expect(faultOf("blade create process stop --process 'a #b' \\\n  --timeout 5")).toMatchObject({ duration: '5s' });
});
