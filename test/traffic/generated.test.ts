import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { canTestFaults } from '../agent/support/needs.ts';
import { startSandbox, type TestSandbox } from '../support/sandbox.ts';

const TOKEN = 'Bearer c2VjcmV0LXRva2Vu';
const NGINX_CONFIG = `user root; daemon off; pid /tmp/nginx.pid; error_log /tmp/nginx-error.log; events {}
http {
  log_format probe '$request_method $remote_port $content_length $http_x_tenant $http_user_agent';
  access_log /tmp/nginx-access.log probe;
  client_body_temp_path /tmp/n1; proxy_temp_path /tmp/n2; fastcgi_temp_path /tmp/n3;
  uwsgi_temp_path /tmp/n4; scgi_temp_path /tmp/n5;
  server {
    listen 8443 ssl; ssl_certificate /tmp/server.pem; ssl_certificate_key /tmp/server.pem;
    if ($http_authorization != "${TOKEN}") { return 401; }
    return 201;
  }
}`;

describe.runIf(canTestFaults({ nginx: 'nginx', openssl: 'openssl' }))('generated traffic', () => {
  let sandbox: TestSandbox;
  let caPem: string;
  const secrets = { authorization: '/squall/replay/token' };
  const getNginxUrl = () => `https://${sandbox.hosts[0].address}:8443/orders`;
  const runTemplate = async (template, fault = { type: 'noop', args: { duration: '2s' } }) =>
    sandbox.ended(
      await sandbox.start({ id: 'generated', target: { ids: [sandbox.hosts[0].id] }, faults: [fault], ...template }),
    );

  beforeAll(async () => {
    const hosts = [
      { count: 2, tags: { app: 'orders', squall: 'inject' } },
      { count: 1, tags: { squall: 'inject' }, bare: true },
    ];
    sandbox = await startSandbox({ hosts, isolation: 'namespaces', policy: 'preset: staging' });
    const [host] = sandbox.hosts;
    const createCertificate = (options) =>
      execFileSync(
        'openssl',
        `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout - ${options}`.split(' '),
        { encoding: 'utf8', stdio: 'pipe' },
      );
    const caKeyPair = createCertificate('-subj /CN=private-ca');
    caPem = caKeyPair.slice(caKeyPair.indexOf('-----BEGIN CERTIFICATE'));
    const serverPem = createCertificate(
      `-subj /CN=orders -CA ${sandbox.file(caKeyPair)} -addext subjectAltName=IP:${host.address} -addext basicConstraints=CA:FALSE`,
    );
    await host.exec(['sh', '-c', 'cat >/tmp/server.pem'], { input: serverPem });
    await host.exec(['sh', '-c', 'cat >/tmp/nginx.conf'], { input: NGINX_CONFIG });
    await host.background(['nginx', '-e', '/tmp/nginx-error.log', '-c', '/tmp/nginx.conf']);
    // A fake AWS CLI with two parameters.
    const fakeCli = `#!/bin/sh\ncase $3 in */token) echo '${TOKEN}';; */ca) cat /tmp/ca.pem;; *) exit 254;; esac`;
    for (const { exec } of sandbox.hosts) {
      await exec(['sh', '-c', 'cat >/tmp/ca.pem'], { input: caPem });
      const install = 'mount -t tmpfs tools /usr/local/sbin && cd /usr/local/sbin && cat >aws && chmod +x aws';
      await exec(['sh', '-c', install], { input: fakeCli });
    }
    const getStatus = () => host.sh(`curl -sk -o /dev/null -w %{http_code} ${getNginxUrl()} || true`);
    while ((await getStatus()) !== '401') await host.sh('test ! -s /tmp/nginx-error.log && sleep 0.1');
  });
  afterAll(() => sandbox?.stop());

  test('the template from init passes on the demo shop, with traffic from the host that has no service', async () => {
    const { template } = JSON.parse((await sandbox.cli('init', '--json')).stdout);
    const run = await sandbox.ended(await sandbox.start(readFileSync(join(dirname(sandbox.dir), template), 'utf8')));
    expect(run, run.reason).toMatchObject({ verdict: 'passed', replay: { hostId: sandbox.hosts[2].id } });
    expect(run.steps[0].trafficImpact).toMatchObject({ failed: 0, total: expect.toSatisfy((count) => count > 0) });
  });

  test('traffic alone fails a frozen nginx, and stops the fault early', async () => {
    const request = { url: getNginxUrl(), method: 'POST', body: '{}', status: 201, secrets, ca: '/squall/replay/ca' };
    const fault = { type: 'process-pause', args: { port: 8443, duration: '10m' } };
    const run = await runTemplate({ traffic: { requests: [request] } }, fault);
    expect(run, run.reason).toMatchObject({ verdict: 'failed', code: 'breach', cleanup: 'confirmed' });
    expect(run.replay.summary.differing).toMatchObject([{ request: `POST ${getNginxUrl()}` }]);
    expect(run.steps[0].trafficImpact.failed).toBeGreaterThan(0);
    expect(JSON.stringify(run)).not.toContain(TOKEN);
  });

  test('a request that already fails refuses the run, with its URL and error', async () => {
    const run = await runTemplate({
      traffic: { requests: ['http://orders.internal/', { url: getNginxUrl(), ca: caPem }] },
    });
    expect(run).toMatchObject({ verdict: 'refused', code: 'unhealthy', steps: [] });
    expect(run.reason).toContain(`GET ${getNginxUrl()}: status 401`);
  });

  test('A20: guards send a POST with headers and a secret to nginx with a private CA', async () => {
    const headers = { 'x-tenant': 'blue', 'User-Agent': 'shop/1' };
    const guard = { http: getNginxUrl(), method: 'POST', body: '"é"', headers, secrets, status: 201 };
    const guards = [caPem, '/squall/replay/ca', '/tmp/ca.pem'].map((ca) => ({ ...guard, ca }));
    const run = await runTemplate({ observability: { guards } });
    expect(run, run.reason).toMatchObject({ verdict: 'passed' });
    expect(JSON.stringify(run)).not.toContain(TOKEN);
    const log = await sandbox.hosts[0].sh('cat /tmp/nginx-access.log');
    expect(log).toMatch(/^POST 6[45]\d{3} 4 blue shop\/1 squall-guard$/m);
  });

  test('A20: a certificate error names "ca" and no Node flag', async () => {
    const run = await runTemplate({ observability: { guards: [{ http: getNginxUrl() }] } });
    expect(run).toMatchObject({ verdict: 'refused', reason: expect.stringContaining('set "ca"') });
    expect(run.reason).not.toMatch(/--use|Node/);
  });
});
