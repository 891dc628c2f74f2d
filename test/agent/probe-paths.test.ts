import { beforeEach, expect, it } from 'vitest';
import { systemTools } from '../support/system-tools.ts';
import { eventually, fault, useRig } from './support/rig.ts';

const hasTools = systemTools({ haproxy: 'haproxy', curl: 'curl' });
const rig = useRig(2);
const createGuard = (url) => ({ kind: 'http', url, everyMs: 100, timeoutMs: 1000, failures: 50 });

/** The first host serves ports 9000 and 9001. The second balances port 80 to 9000, and answers /ping itself. */
beforeEach(async () => {
  const [server, balancer] = rig.hosts;
  const defaults = 'defaults\n mode http\n retries 0\n timeout connect 1s\n timeout client 5s\n timeout server 5s\n';
  const startHaproxy = (host, port, rule) =>
    host.sh(
      `printf '%s\\n' '${defaults}listen main\n bind :${port}\n ${rule}' >/tmp/${port}.cfg; haproxy -D -f /tmp/${port}.cfg`,
    );
  for (const port of [9000, 9001]) await startHaproxy(server, port, 'http-request return status 200');
  await startHaproxy(balancer, 80, `monitor-uri /ping\n server one ${server.address}:9000`);
  await eventually(() => server.sh(`curl -fsS http://${balancer.address}/health`));
});

it.runIf(hasTools).each([
  [9000, ['through', null, 'through', null]],
  [9001, [null, null, null, 'through']],
])('finds which guards reach the process on port %d, directly or through a load balancer', async (port, expected) => {
  const [server, balancer] = rig.hosts;
  const urls = [
    `${balancer.address}/health`,
    `${balancer.address}/ping`,
    'localhost:9000/health',
    '${target.address}:9001/',
  ];
  const step = rig.step({
    faults: [fault('process-kill', { port }, 1000)],
    guards: urls.map((url) => createGuard(`http://${url}`)),
  });
  await step.launch(server);
  const { guards } = await step.report('ended');
  expect(guards.map(({ paths }) => paths[0])).toEqual(expected);
  expect(guards.map(({ failedCount }) => failedCount > 0)).toEqual(expected.map((path) => path === 'through'));
});

it.runIf(hasTools)('finds that probes bypass a server which the same request from other clients reaches', async () => {
  const [server, balancer] = rig.hosts;
  await balancer.background(['sh', '-c', `while :; do curl -m 1 ${server.address}:9000/ping; sleep 0.05; done`]);
  const step = rig.step({
    faults: [fault('process-pause', { port: 9000 }, 1500)],
    guards: [createGuard(`http://${balancer.address}/ping`)],
  });
  await step.launch(server);
  expect((await step.report('ended')).guards).toMatchObject([{ paths: ['others'], failedCount: 0 }]);
});
