import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { SANDBOX_POLICY } from '../../sandbox/shop/policy.ts';
import { handleApi } from '../../shared/api/handle.ts';
import { routes } from '../../shared/api/routes.ts';
import { parsePolicy } from '../../shared/policy/parse.ts';
import { engageKillSwitch } from '../../shared/run/kill-switch.ts';
import { driveRun } from '../support/memory/drive.ts';
import { memoryServices } from '../support/memory/services.ts';

const clock = {
  now: Date.now,
  sleep: (ms, signal) => sleep(Math.max(0, ms), undefined, { signal, ref: false }).catch(() => {}),
};

function stackXml(outputs) {
  const members = Object.entries(outputs).map(
    ([key, value]) => `<member><OutputKey>${key}</OutputKey><OutputValue>${value}</OutputValue></member>`,
  );
  const stacks = `<Stacks><member><Outputs>${members.join('')}</Outputs></member></Stacks>`;
  return `<DescribeStacksResponse><DescribeStacksResult>${stacks}</DescribeStacksResult></DescribeStacksResponse>`;
}

function callApi(s, method, url, body) {
  for (const [route, one] of Object.entries(routes)) {
    const match = one.method === method && url.pathname.match(`^/api${one.path.replace(/\{(\w+)\}/, '(?<$1>[^/]+)')}$`);
    const named = Object.entries(match?.groups ?? {}).map(([name, value]) => [name, decodeURIComponent(value)]);
    const input = match && { ...JSON.parse(body || '{}'), ...Object.fromEntries([...url.searchParams, ...named]) };
    if (input) return handleApi(s, { route, input, callerArn: 'arn:aws:iam::111122223333:user/alice' });
  }
}

/** The real API and use cases over memory, in real time, with an API that a test can take away. */
export async function memoryDeployment(
  s = memoryServices({ clock, policy: parsePolicy({ file: 'squall.yaml', text: SANDBOX_POLICY }).policy }),
) {
  const { start } = s.executions;
  s.executions.start = async (id) => {
    if (!s.executions.started.has(id)) setImmediate(() => driveRun(s, id));
    await start(id);
  };
  const server = createServer(async (request, response) => {
    const [url, body] = [new URL(request.url, endpoint), await text(request)];
    if (url.pathname === '/') return response.end(stackXml({ ApiUrl: `${endpoint}/api`, KillFunctionName: 'kill' }));
    if (url.pathname.endsWith('/functions/kill/invocations')) {
      return response.end(JSON.stringify(await engageKillSwitch(s, { by: 'unattributed', ...JSON.parse(body) })));
    }
    if (deployment.apiDown) return response.destroy();
    if (deployment.expired)
      return response.writeHead(403).end('{"message":"The security token included in the request is expired"}');
    const reply = await callApi(s, request.method, url, body);
    response.writeHead(reply.status).end(JSON.stringify(reply.body));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const endpoint = `http://127.0.0.1:${server.address().port}`;
  const folder = mkdtempSync(join(tmpdir(), 'squall-cli-'));
  const connection = { endpoint, region: 'us-east-1', accessKeyId: 'test', secretAccessKey: 'test' };
  writeFileSync(join(folder, 'connection.json'), JSON.stringify(connection));
  const deployment = {
    s,
    folder,
    apiDown: false,
    expired: false,
    close() {
      server.close().closeAllConnections();
      rmSync(folder, { recursive: true });
    },
  };
  return deployment;
}
