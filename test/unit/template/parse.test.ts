import { describe, expect, it } from 'vitest';
import { parseTemplates } from '../../../shared/template/parse.ts';
import { formatProblem } from '../../../shared/template/problem.ts';
import { parse, read, refusal, whole } from './support.ts';

const watch = (text) => `observability: { ${text} }`;
const check = (text) => watch(`assertion: [{ ${text} }]`);

describe('a template', () => {
  it('gets safe defaults', () => {
    expect(read(watch('guards: { http: "http://orders.internal/health" }'))).toStrictEqual({
      id: 't',
      mode: 'inject',
      targets: [{ app: 'orders', labels: {}, amount: { instances: 1 }, spread: 'any' }],
      triggers: [],
      blackouts: [],
      exclusiveWith: [],
      steps: [[{ type: 'cpu-stress', args: {}, durationMs: 300_000 }]],
      restMs: 10_000,
      baselineMs: 300_000,
      metrics: [],
      guards: [{ kind: 'http', url: 'http://orders.internal/health', everyMs: 250, timeoutMs: 1000, failures: 2 }],
      assertions: [],
      notify: { onFailure: [], onSuccess: [] },
      rollback: { timeoutMs: 60_000, forceKill: true, recoverWithinMs: 300_000, postVerify: [] },
    });
  });

  it('reads every section', () => {
    const template = read(`
target: [{ app: orders, ramp: [1, 10%, 30], spread: Across-Zones }, { ids: [i-1, i-2, i-1] }]
schedule:
  cron: 0 0 3 * * 0
  timezone: asia/shanghai
  concurrency-policy: Allow
  blackouts: [{ days: fri-mon, from: "22:00", to: 6am }, { dates: 2027/12/24, timezone: UTC }, { calendar: freeze }]
triggers:
  - { on: deploy, source: CodeDeploy, application: shop, settle: 5m }
  - { on: alarm, alarm: "arn:aws:cloudwatch:us-east-1:123456789012:alarm:cpu-high" }
faults:
  - parallel: [{ type: cpu-stress, args: { load: 90%, duration: 2m } }, { type: noop }]
observability:
  guards: [{ tcp: "\${target.address}:8080" }, { http: "http://a/", status: [200, 204], body-contains: ok }]
  notify:
    - on-failure: [oncall]
    - on-success: []
rollback:
  strategy: auto-revert-on-timeout
  timeout-seconds: "30"
  force-kill: no
  post-verify: [{ metric: orders-qps, operator: ">", threshold: 500 }]
expires: 2027-06-30`);
    expect(template).toMatchObject({
      targets: [
        { amount: { ramp: [1, 10, 30] }, spread: 'across-zones' },
        { ids: ['i-1', 'i-2'], amount: { instances: 2 } },
      ],
      schedule: {
        expression: 'cron(0 3 ? * SUN *)',
        timezone: 'Asia/Shanghai',
        concurrency: 'allow',
        startDeadlineMs: 300_000,
      },
      blackouts: [
        { kind: 'weekly', days: [1, 5, 6, 7], fromMinute: 1320, toMinute: 360, timezone: 'Asia/Shanghai' },
        { kind: 'dates', from: '2027-12-24', to: '2027-12-24', timezone: 'UTC' },
        { kind: 'calendar', name: 'freeze' },
      ],
      triggers: [
        { source: 'codedeploy', settleMs: 300_000 },
        { alarm: 'cpu-high', coolDownMs: 3_600_000 },
      ],
      steps: [[{ args: { load: '90%' }, durationMs: 120_000 }, { type: 'noop' }]],
      metrics: [{ name: 'orders-qps', traffic: true }],
      guards: [
        { host: '${target.address}', port: 8080 },
        { statuses: [200, 204], bodyContains: 'ok' },
      ],
      notify: { onFailure: ['oncall'], onSuccess: [] },
      rollback: { timeoutMs: 30_000, forceKill: false, postVerify: [{ operator: '>', threshold: 500 }] },
      expiresAt: Date.parse('2027-06-30T23:59:59.999Z'),
    });
  });

  it('gets every error at once, each at its place', () => {
    const { problems } = parse(`id: t
target:
  app: orders
  instanse: 2
faults:
  - type: cpu-stres
  - type: cpu-stress
    args: { load: 150%, duration: 30, corse: 1 }
observability:
  assertion: [{ metric: orders-p98, operator: "<", threshold: 1 }]
  notify: { on-failure: [oncal] }
`);
    expect(problems.map(({ line, column, value, remedy }) => [line, column, value, remedy.split(' Or ')[0]])).toEqual([
      [4, 3, '2', 'Did you mean "instance"?'],
      [6, 11, 'cpu-stres', 'Did you mean "cpu-stress"?'],
      [8, 19, '150%', 'Use 100% or less.'],
      [8, 35, '30', 'Write 30ms, 30s or 30m, whichever you mean.'],
      [8, 39, '1', 'Did you mean "cores"?'],
      [10, 25, 'orders-p98', 'Did you mean "orders-p99"?'],
      [11, 26, 'oncal', 'Did you mean "oncall"?'],
    ]);
    expect(formatProblem(problems[3])).toContain(
      't.yaml:8:35: faults[1].args.duration = "30": a duration needs a unit',
    );
  });

  it.each([
    ['baseline: +20%, operator: "<"', 'above'],
    ['baseline: 20%, operator: ">"', 'below'],
    ['baseline: -20%', 'below'],
    ['baseline: ±20%', 'either'],
    ['baseline: 20%', 'either'],
  ])('reads the direction of %s', (text, direction) => {
    expect(read(check(`metric: orders-p99, ${text}`)).assertions).toEqual([
      { kind: 'baseline', metric: 'orders-p99', direction, deviation: 0.2, forMs: 0 },
    ]);
  });

  it('defines metrics in place', () => {
    const { metrics, assertions } = read(`
observability:
  metrics:
    - rate: { expression: "FILL(e, 0) / 2", using: { e: { namespace: AWS/ApplicationELB, name: E, stat: sum } } }
    - queue: { promql: 'q{i="\${target.id}"}', url: "https://aps-workspaces.eu-west-1.amazonaws.com/workspaces/w" }
  assertion:
    - { metric: queue, control: +20% }
    - { metric: { namespace: AWS/EC2, name: CPUUtilization, stat: max }, operator: <, threshold: 90 }
    - { alarm: orders-5xx }`);
    expect(metrics).toMatchObject([
      { name: 'rate', source: { using: { e: { stat: 'Sum' } } }, periodMs: 60_000, lagMs: 180_000, missing: 'unknown' },
      { name: 'queue', source: { query: 'q{i="${target.id}"}', region: 'eu-west-1' } },
      { name: 'CPUUtilization', source: { stat: 'Maximum' }, periodMs: 300_000 },
    ]);
    expect(assertions.map(({ kind }) => kind)).toEqual(['control', 'threshold', 'alarm']);
  });

  it.each([
    ['id: 订单', /under "name"/],
    [`id: ${'a'.repeat(65)}`, /up to 64/],
    ['target: { instance: 1 }', /empty selector/],
    ['target: { labels: {}, instance: 1 }', /empty selector/],
    ['target: { app: orders, labels: { version: }, instance: 1 }', /value is required/],
    ['target: { app: orders, ids: [] }', /list is empty/],
    ['target: { app: "order*", instance: 1 }', /no wildcards/],
    ['target: { app: orders }', /one of instance, percent, ramp/],
    ['target: { app: orders, instance: 1, percent: 5 }', /cannot be combined/],
    ['target: { app: orders, percent: 0.3 }', /30% or 0.3%/],
    ['target: { app: orders, ramp: [30, 10] }', /rising/],
    ['target: { app: orders, namespace: shop, instance: 1 }', /required.*cluster: prod/],
    ['target: { app: orders, instance: 11 }', /targets-per-run of 10/],
    ['target: { labels: { role: database }, instance: 1 }', /policy protects/],
    ['target: { labels: { pci: anything }, instance: 1 }', /policy protects/],
    ['target: []', /at least one/],
    ['faults: [{ type: cpu-stress }]', /required.*duration/],
    ['faults: [{ type: cpu-stress, duration: 1m }]', /under "args"/],
    ['faults: [{ type: cpu-stress, args: { duration: 2h } }]', /fault-duration of 1h/],
    ['faults: [{ parallel: [&f { type: cpu-stress, args: { duration: 1m } }, *f] }]', /clashes with cpu-stress/],
    ['faults: { parallel: [{ type: ec2-reboot }, { type: noop }] }', /step of its own/],
    [watch(`guards: [${Array(10).fill(`{ http: "http://a/${'x'.repeat(1980)}" }`)}]`), /more than 20 KB/],
    ['traffic: { recording: x, to: "http://a", rate: 1/m }', /cannot send traffic at this rate/],
    ['schedule: { retry: 2 }', /no cron/],
    ['schedule: { cron: "@daily", timeout: 4m }', /no run could finish/],
    ['schedule: { cron: "@daily", timezone: CST }', /not a time zone/],
    ['schedule: { cron: "@daily UTC", timezone: Asia/Tokyo }', /another zone/],
    ['schedule: { blackouts: { from: "10:00" } }', /required.*to:/],
    ['schedule: { blackouts: { dates: 01/02/2027 } }', /starts with the year/],
    ['triggers: { on: alarm, alarm: a, settle: 1m }', /only a deploy trigger/],
    ['expires: 2027-02-30', /no such date/],
    ['rollback: { timeout-seconds: 5, revert-timeout: 6s }', /another value/],
    [check('metric: constructor, operator: <, threshold: 1'), /unknown metric/],
    [check('metric: orders-p99, operator: <, threshold: "1,000"'), /ambiguous/],
    [check('metric: orders-p99, operator: ">", baseline: +20%'), /contradicts/],
    [check('metric: orders-p99, operator: <, threshold: 1, for: 6m'), /never be reached/],
    [check('metric: orders-p99, control: +20%'), /same for every host/],
    [watch('metrics: { m: { namespace: Shop, name: L, stat: Sum, period: 15s } }'), /no such period/],
    [watch('metrics: { m: { namespace: AWS/SQS, name: L, stat: Sum, period: 10s } }'), /whole minutes/],
    [
      watch('metrics: { m: { expression: a/b, using: { a: { namespace: S, name: L, stat: Sum } } } }'),
      /"b" is not defined/,
    ],
    [watch('metrics: { orders-p99: { namespace: Shop, name: L, stat: Sum } }'), /already defined/],
    [watch('guards: { tcp: "a:1", status: 200 }'), /only an http guard/],
    [watch('guards: { http: "http://user:secret@a/" }'), /credentials/],
    [watch('guards: { http: "file:///etc/passwd" }'), /not a usable address/],
  ])('refuses case %#', (text, reason) => {
    expect(refusal(text)).toMatch(reason);
  });

  // These are only parsed: nothing connects to them.
  it.each(
    `169.254.169.254 169.254.170.2. 2852039166 0xA9FEA9FE 0251.0376.0251.0376 169.254.43518 %31%36%39.254.1.1 １６９.254.1.1
     [fe80::1] [FE80::1%25eth0] [fd00:ec2::254] [::ffff:169.254.169.254] [64:ff9b::a9fe:a9fe] instance-data 169.254.169.254.example.com`.split(
      /\s+/,
    ),
  )('refuses the metadata address %s', (host) => {
    expect(refusal(watch(`guards: { http: "http://${host}/x" }`))).toMatch(/link-local/);
    expect(refusal(watch(`guards: { tcp: "${host}:80" }`))).toMatch(/link-local/);
    expect(refusal(watch(`metrics: { promql: up, url: "http://${host}" }`))).toMatch(/link-local/);
  });

  it('warns of a share over the limit, which a very small service may still meet', () => {
    expect(parse(whole('target: { app: orders, percent: 50 }')).warnings).toMatchObject([{ value: '50' }]);
    expect(parse(whole('mode: observe\ntarget: { app: orders, percent: 50 }')).warnings).toEqual([]);
  });

  it('takes undefined names on trust only when there is no policy', () => {
    const text = whole(watch('metrics: [m], notify: { on-failure: c }'));
    expect(parse(text).problems).toHaveLength(2);
    const offline = parseTemplates({ file: 't.yaml', text, vars: {} }, undefined);
    expect(offline).toMatchObject({ problems: [], warnings: [{ value: 'm' }, { value: 'c' }] });
  });
});

it.each(['30 Jun 2027', '30-JUN-2027', 'June 30, 2027', '2027年6月30日'])('reads the date %s', (date) => {
  expect(read(`expires: ${date}`).expiresAt).toBe(Date.parse('2027-06-30T23:59:59.999Z'));
});
