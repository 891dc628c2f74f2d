import { describe, expect, test } from 'vitest';
import { mesh, outline, refusalOf, resource, templateOf, templatesOf, variable, WEB } from './support.ts';

const failure = (spec, metadata = {}) => mesh('PodChaos', { action: 'pod-failure', ...spec }, metadata);
const cluster = variable('cluster');
const web = { cluster, namespace: 'shop', labels: { app: 'web' } };

describe('selectors', () => {
  // biome-ignore format: one case a line
  test.each([
    [{ mode: 'one', value: '' }, { ...web, instance: 1 }],
    [{ mode: 'fixed', value: '3' }, { ...web, instance: 3 }],
    [{ mode: 'fixed-percent', value: '30' }, { ...web, percent: '30%' }],
    [{ selector: { labelSelectors: { version: '1.10', on: 'no' } } }, { cluster, namespace: 'own', labels: { version: '1.10', on: 'no' }, percent: '100%' }],
    [{ selector: { namespaces: ['a', 'b'], nodes: ['n'] } }, ['a', 'b'].map((namespace) => ({ cluster, namespace, nodes: ['n'], percent: '100%' }))],
    [{ selector: { pods: { db: ['db-0'] }, labelSelectors: { app: 'web' } } }, { cluster, namespace: 'db', pods: ['db-0'], percent: '100%' }],
    [{ selector: { expressionSelectors: [{ key: 'canary', operator: 'Exists' }] } }, { cluster, namespace: 'own', expressions: [{ key: 'canary', operator: 'Exists' }], percent: '100%' }],
  ])('%j', (spec, target) => {
    expect(templateOf(failure(spec, { namespace: 'own' })).target).toEqual(target);
  });

  test('says that a share rounds the other way', () => {
    expect(templateOf(failure({ mode: 'fixed-percent', value: '30' })).comments).toMatch(/Changed: .*rounds 30%/);
  });

  test.each([
    [{ selector: { ...WEB.selector, annotationSelectors: { a: 'b' } } }, /annotationSelectors/],
    [{ selector: { ...WEB.selector, fieldSelectors: { a: 'b' } } }, /fieldSelectors/],
    [{ selector: { ...WEB.selector, nodeSelectors: { a: 'b' } } }, /nodeSelectors/],
    [{ selector: { ...WEB.selector, podPhaseSelectors: ['Pending'] } }, /only running pods/],
    [{ selector: { labelSelectors: { app: '' } } }, /labels.app/],
    [{ selector: { labelSelectors: { app: null } } }, /labels.app/],
    [{ selector: { pods: { db: [] } } }, /pods.db is missing/],
    [{ selector: { namespaces: ['a', 'b'] }, mode: 'one' }, /cannot span namespaces/],
    [{ selector: { namespaces: ['kube-system'] } }, /never targets/],
    [{ mode: 'random-max-percent', value: '50' }, /^no-equivalent: .*not a random one/],
    [{ mode: 'some' }, /^invalid: spec.mode/],
    [{ action: 'container-kill', containerNames: ['a', 'b'] }, /one container/],
  ])('refuses %j, and does not widen it', (spec, reason) => {
    expect(refusalOf(failure(spec))).toMatch(reason);
  });
});

describe('schedules', () => {
  const podChaos = { ...WEB, action: 'pod-failure', duration: '30s' };
  const schedule = (spec, metadata = {}) => resource('Schedule', { type: 'PodChaos', podChaos, ...spec }, metadata);

  // biome-ignore format: one case a line
  test.each([
    [{ schedule: '0 3 ? * 1', concurrencyPolicy: 'Allow', historyLimit: 5, startingDeadlineSeconds: 90 }, { cron: '0 3 * * 1', 'concurrency-policy': 'Allow', 'history-limit': 5, 'start-deadline': '1m30s' }],
    [{ schedule: '@every 1h30m', startingDeadlineSeconds: null }, { cron: '@every 90m' }],
    [{ schedule: '@every 61s', startingDeadlineSeconds: 5 }, { cron: '@every 2m', 'start-deadline': '1m' }],
    [{ schedule: 'CRON_TZ=Asia/Tokyo 0 3 * * *' }, { cron: 'CRON_TZ=Asia/Tokyo 0 3 * * *' }],
  ])('%j', (spec, expected) => {
    expect(templateOf(schedule(spec)).schedule).toEqual(expected);
  });

  test("a fault's own scheduler, as before version 2", () => {
    expect(templateOf(failure({ scheduler: { cron: '@every 5m' } })).schedule).toEqual({ cron: '@every 5m' });
  });

  test('a paused one injects nothing', () => {
    const paused = (value) =>
      schedule({ schedule: '@daily' }, { annotations: { 'experiment.chaos-mesh.org/pause': value } });
    expect([templateOf(paused('true')).mode, templateOf(paused('false')).mode]).toEqual(['observe', undefined]);
  });

  test('seconds are refused', () => {
    expect(refusalOf(schedule({ schedule: '*/10 * * * * *' }))).toMatch(/^no-equivalent: .*second/);
  });
});

describe('workflows', () => {
  const flow = (entry, ...more) =>
    resource('Workflow', { entry: 'entry', templates: [{ name: 'entry', ...entry }, ...more] });
  const serial = (...children) => ({ templateType: 'Serial', children });
  const parallel = (...children) => ({ templateType: 'Parallel', children });
  const cpu = (deadline, spec = {}) => ({
    name: 'cpu',
    templateType: 'StressChaos',
    deadline,
    stressChaos: { ...WEB, stressors: { cpu: { workers: 1 } }, ...spec },
  });
  const lossSpec = { ...WEB, action: 'loss', loss: { loss: '5' } };
  const loss = (deadline) => ({ name: 'loss', templateType: 'NetworkChaos', deadline, networkChaos: lossSpec });
  const wait = { name: 'wait', templateType: 'Suspend', deadline: '10s' };
  const again = (spec) => ({
    name: 'again',
    templateType: 'Schedule',
    deadline: '1m',
    schedule: { schedule: '@every 20s', type: 'NetworkChaos', networkChaos: { ...lossSpec, duration: '5s' }, ...spec },
  });
  const other = { selector: { namespaces: ['db'] } };

  // biome-ignore format: one case a line
  test.each([
    [flow(serial('cpu', 'wait', 'loss'), cpu('20s'), wait, loss('1m')), [['cpu-stress 20s', 'noop 10s', 'network-loss 1m']]],
    [flow(parallel('cpu', 'loss'), cpu('20s'), loss('20s')), [['cpu-stress + network-loss 20s']]],
    [flow(parallel('cpu', 'loss'), cpu('20s'), loss('1m')), [['cpu-stress + network-loss 20s', 'network-loss 40s']]],
    [flow({ ...serial('cpu', 'loss'), deadline: '30s' }, cpu('20s'), loss('1m')), [['cpu-stress 20s', 'network-loss 10s']]],
    [flow(serial('cpu', 'loss'), cpu('20s', other), loss('1m')), [['cpu-stress 20s'], ['network-loss 1m']]],
    [flow(parallel('cpu', 'loss'), cpu('20s', other), loss('1m')), [['cpu-stress 20s'], ['network-loss 1m']]],
    [flow(serial('again'), again({})), [['noop 20s', 'network-loss 5s', 'noop 15s', 'network-loss 5s', 'noop 15s']]],
  ])('case %#', (source, steps) => {
    expect(templatesOf(source).map(outline)).toEqual(steps);
  });

  test('an aborted one injects nothing', () => {
    const metadata = { annotations: { 'workflow.chaos-mesh.org/abort': 'true' } };
    expect(templateOf({ ...flow(serial('cpu'), cpu('20s')), metadata }).mode).toBe('observe');
  });

  test('each part keeps its own targets, and says how the parts belong together', () => {
    const parts = templatesOf(flow(parallel('cpu', 'loss'), cpu('20s', other), loss('1m')));
    expect(parts.map(({ id, target }) => `${id} ${target.namespace}`)).toEqual([
      'trial-part-1 db',
      'trial-part-2 shop',
    ]);
    for (const { comments } of parts) expect(comments).toMatch(/Changed: .*at the same time.*Start them together/);
  });

  const check = {
    type: 'HTTP',
    mode: 'Continuous',
    http: { url: 'http://10.0.0.1/up', criteria: { statusCode: '200-301' } },
  };
  const guard = { http: 'http://10.0.0.1/up', status: ['2xx', '300', '301'], every: '10s', timeout: '1s', failures: 3 };

  test("a status check becomes a guard, with Chaos Mesh's defaults", () => {
    const up = { name: 'up', templateType: 'StatusCheck', deadline: '20s', statusCheck: check };
    expect(templateOf(flow(parallel('cpu', 'up'), cpu('1m'), up)).observability).toEqual({ guards: [guard] });
    expect(templateOf(flow(parallel('cpu', 'up'), cpu('6s'), up)).observability.guards).toEqual([
      { ...guard, every: '1s' },
    ]);
    expect(templateOf(flow(parallel('cpu', 'up'), cpu('20s'), up)).comments).toContain('goes on when up fails');
    const alone = templateOf(resource('StatusCheck', { ...check, duration: '2m' }));
    expect([alone.mode, outline(alone), alone.observability]).toEqual(['observe', ['noop 2m'], { guards: [guard] }]);
  });

  test.each([
    [flow({ templateType: 'Task', task: { container: { command: ['id'] } } }), /^no-fault: .*never runs/],
    [flow(serial('entry')), /loops/],
    [flow(serial('lost')), /^invalid: .*no template named lost/],
    [flow(parallel('loss', 'loss'), loss('1m')), /clashes/],
    [flow(serial('again'), again({ schedule: '@every 1s' })), /more than 25 times/],
    [flow(serial('again'), again({ schedule: '* * * * *' })), /only an @every/],
  ])('refusal %#', (source, reason) => {
    expect(refusalOf(source)).toMatch(reason);
  });
});

test('the order of labels does not make two targets of one', () => {
  const failing = (name, labelSelectors) => ({
    name,
    templateType: 'PodChaos',
    deadline: '10s',
    podChaos: { action: 'pod-failure', mode: 'all', selector: { labelSelectors } },
  });
  const both = { name: 'both', templateType: 'Serial', children: ['one', 'two'] };
  const templates = [both, failing('one', { a: 'x', b: 'y' }), failing('two', { b: 'y', a: 'x' })];
  expect(templateOf(resource('Workflow', { entry: 'both', templates })).faults).toHaveLength(2);
});
