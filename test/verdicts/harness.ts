import { setTimeout as sleep } from 'node:timers/promises';
import { packagePath } from '../../shared/package-path.ts';
import { faultSpan } from '../../shared/run/evidence.ts';
import { clusterOf, idlers } from '../eks/support.ts';
import { clusterTools } from '../support/cluster.ts';
import { startSandbox } from '../support/sandbox.ts';
import { classifyVerdict, findTrueVerdict, hasFailed } from './ground-truth.ts';

export const PACKAGES = {
  haproxy: 'haproxy',
  nginx: 'nginx-light',
  gunicorn: 'gunicorn',
  'redis-server': 'redis-server',
  '/usr/lib/postgresql': 'postgresql',
  mariadbd: 'mariadb-server-core',
  mariadb: 'mariadb-client-core',
  java: 'default-jre-headless',
  ...Object.fromEntries(
    ['psycopg2', 'pymysql', 'redis', 'urllib3'].map((name) => [
      `/usr/lib/python3/dist-packages/${name}`,
      `python3-${name}`,
    ]),
  ),
  ...{
    nft: 'nftables',
    ip: 'iproute2',
    curl: 'curl',
    openssl: 'openssl',
    strace: 'strace',
    'stress-ng': 'stress-ng',
    nm: 'binutils',
  },
};

const DIRECTORY = packagePath('test/verdicts/services');
const POLICY = `
preset: staging
databases:
  ledger: { host: 127.0.0.1, port: 3306, credentials: /squall/ledger }
metrics:
  error-rate: { namespace: Haproxy, name: ErrorRate, stat: Average, period: 1s, lag: 1s }
`;

/** The sandbox for cases that all target hosts, or all target pods. */
export function startServices([{ target }]) {
  if (target.cluster) return startPods();
  return startSandbox({ services: `${DIRECTORY}/services.yaml`, isolation: 'namespaces', policy: POLICY });
}

/** A cluster whose node also runs the client. */
async function startPods() {
  if (!(await clusterTools())) throw new Error('The cluster cannot run on this machine');
  const sandbox = await startSandbox({ hosts: 0, kubernetes: true });
  const script = 'mkdir -p /www; echo ok >/www/index.html; exec httpd -f -p 8080 -h /www';
  const containers = [{ name: 'httpd', image: 'localhost/busybox:1', command: ['sh', '-c', script] }];
  const spec = { type: 'NodePort', selector: { app: 'web' }, ports: [{ port: 8080, nodePort: 30080 }] };
  const service = { apiVersion: 'v1', kind: 'Service', metadata: { name: 'web', namespace: 'shop' }, spec };
  await clusterOf(sandbox).apply(idlers('web', 'shop', { containers }), service);
  return sandbox;
}

function buildTemplate({ name, target, type, args, url, check, guard, trafficUrl = url }) {
  const checks = {
    guard: { observability: { guards: [guard ?? { http: url }] } },
    traffic: { traffic: { requests: [trafficUrl], timeout: '1s' } },
    metric: {
      observability: {
        baseline: '3s',
        assertion: [{ metric: 'error-rate', operator: '<', threshold: 0.05, for: '2s' }],
      },
    },
  };
  const id = name
    .toLowerCase()
    .replace(/[^a-z\d]+/g, '-')
    .slice(0, 60)
    .replace(/-$/, '');
  return {
    id,
    target,
    faults: [{ type, args: { ...args, duration: '5s' } }],
    ...checks[check],
    rollback: { 'recover-within': '20s' },
  };
}

async function repeatUntilAborted(signal, intervalMs, work) {
  while (!signal.aborted) {
    await work();
    await sleep(intervalMs - (Date.now() % intervalMs));
  }
}

/** Publishes the share of haproxy's responses that were 5xx in each second, as a metrics agent would. */
function publishErrorRate(sandbox, signal) {
  const [balancer] = sandbox.getHosts('lb');
  let previous = {};
  return repeatUntilAborted(signal, 1000, async () => {
    const at = Date.now() - 500;
    const [header, ...rows] = (await balancer.sh('curl -s "localhost:8404/;csv"'))
      .split('\n')
      .map((line) => line.split(','));
    const frontends = rows.filter(([proxy, server]) => server === 'FRONTEND' && proxy !== 'statistics');
    const [errors, successes] = ['hrsp_5xx', 'hrsp_2xx'].map((column) =>
      frontends.reduce((sum, row) => sum + Number(row[header.indexOf(column)]), 0),
    );
    const [newErrors, newSuccesses] = [errors - previous.errors, successes - previous.successes];
    previous = { errors, successes };
    if (!(newErrors + newSuccesses > 0)) return;
    const values = [newErrors / (newErrors + newSuccesses)];
    await sandbox.control('PutSamples', [{ namespace: 'Haproxy', name: 'ErrorRate', dimensions: {}, at, values }]);
  });
}

/** Returns once the client has had a second of undegraded responses, so that pools are open and no earlier case lingers. */
async function startClient(host, { url, unpooled }) {
  const logPath = `/tmp/client-${Date.now()}.jsonl`;
  const mode = unpooled ? 'unpooled' : 'pooled';
  await host.sh(`: >${logPath}`);
  const pid = await host.background(['/usr/bin/python3', `${DIRECTORY}/client.py`, url, mode, logPath]);
  const readLog = async () =>
    (await host.sh(`cat ${logPath}`))
      .split('\n')
      .filter(Boolean)
      .map((line) => JSON.parse(line));
  for (const deadline = Date.now() + 30_000; ; await sleep(300)) {
    const newest = (await readLog()).slice(-20);
    if (newest.length === 20 && newest.every((request) => !hasFailed(request) && !request.degraded)) break;
    if (Date.now() < deadline) continue;
    await host.sh(`kill ${pid}`);
    throw new Error(`${url} is not healthy before the experiment: ${JSON.stringify(newest.at(-1))}`);
  }
  const healthyAt = Date.now();
  return async function stopClient() {
    await host.sh(`kill ${pid}; while [ -e /proc/${pid}/fd/0 ]; do sleep 0.05; done`);
    return (await readLog()).filter(({ startedAt }) => startedAt >= healthyAt);
  };
}

async function runAfterInjection(sandbox, runId, { app, command }) {
  for (; ; await sleep(200)) {
    const { steps, verdict } = await sandbox.api('getRun', { id: runId });
    if (verdict || (steps[0] && faultSpan(steps[0]))) break;
  }
  await sandbox.getHosts(app)[0].sh(command);
}

/** Runs one experiment beside the independent client, and compares the verdict with the client's log. */
export async function runCase(sandbox, definition) {
  const [clientHost] = definition.target.cluster ? sandbox.hosts : sandbox.getHosts('client');
  const testCase = { ...definition, url: definition.url.replace('NODE', clientHost.address) };
  const { target, check, condition, background, unrelatedFailure } = testCase;
  const stopClient = await startClient(clientHost, testCase);
  const backgroundHosts = background ? sandbox.getHosts(background.app) : [];
  const pids = await Promise.all(backgroundHosts.map((host) => host.background(['sh', '-c', background.command])));
  const controller = new AbortController();
  let conditionHeld = false;
  const observers = [
    check === 'metric' && publishErrorRate(sandbox, controller.signal),
    condition &&
      repeatUntilAborted(controller.signal, 500, async () => {
        for (const host of sandbox.getHosts(target.app)) {
          conditionHeld ||= (await host.exec(['sh', '-c', condition])).code === 0;
        }
      }),
  ];
  let [run, requests] = [];
  try {
    if (check === 'metric') await sleep(3000);
    const runId = await sandbox.start(buildTemplate(testCase));
    if (unrelatedFailure) await runAfterInjection(sandbox, runId, unrelatedFailure);
    run = await sandbox.ended(runId);
  } finally {
    controller.abort();
    await Promise.all([...observers, ...backgroundHosts.map((host, index) => host.sh(`kill ${pids[index]}`))]);
    requests = await stopClient();
  }
  const trueVerdict = findTrueVerdict(testCase, requests, {
    conditionHeld,
    span: run.steps[0] && faultSpan(run.steps[0]),
  });
  const clientLog = `${requests.filter(hasFailed).length} of ${requests.length} requests failed`;
  return { run, trueVerdict, clientLog, result: classifyVerdict(run.verdict, trueVerdict) };
}
