import { describe, expect, it } from 'vitest';
import { canTestFaults } from '../agent/support/needs.ts';
import { backTo, hostState, nodeOn, webServer } from '../agent/support/observe.ts';
import { eventually, fault, useRig } from '../agent/support/rig.ts';
import { call, urlOf } from './http-support.ts';

describe.runIf(canTestFaults({ iptables: 'iptables', nginx: 'nginx', haproxy: 'haproxy' }))(
  'clients of an HTTP fault',
  () => {
    const rig = useRig(2);

    async function injectError(args, plan = {}, durationMs = undefined) {
      const step = rig.step({ faults: [fault('http-error', { port: 8080, ...args }, durationMs)], ...plan });
      await step.launch();
      return step;
    }

    async function startNginx(host, httpBlock) {
      const paths = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((kind) => `${kind}_temp_path /tmp/nginx;`);
      const config = `daemon off; master_process off; user root; pid /tmp/nginx.pid; events {}
      http { access_log off; ${paths.join(' ')} ${httpBlock} }`;
      await host.sh(`echo '${config}' >/tmp/nginx.conf`);
      await host.background(['nginx', '-c', '/tmp/nginx.conf', '-e', '/tmp/nginx.log']);
      await eventually(() => host.sh('ss -Htlnp | grep -q nginx'));
    }

    /** POSTs on one keep-alive connection and never retries. Returns a function that reads the results so far. */
    async function startPooledClient(host, url) {
      const code = `const agent = new http.Agent({ keepAlive: true, maxSockets: 1 });
      const record = (result) => { fs.appendFileSync('/tmp/results', result + ' '); setTimeout(send, 50); };
      const send = () => http.request('${url}', { agent, method: 'POST' }, (response) =>
        response.resume().on('end', () => record(response.statusCode))).on('error', (error) => record(error.code)).end();
      send();`;
      await host.background([nodeOn(host), '-e', code]);
      await eventually(() => host.sh('test -s /tmp/results'));
      return async () => (await host.sh('cat /tmp/results')).trim();
    }

    describe.each(['nft', 'iptables'])('with %s', (firewall) => {
      const selectFirewall = () => firewall === 'iptables' && rig.host.sh('mount --bind /dev/null "$(command -v nft)"');

      it('A18: nginx sees the address of each client', async () => {
        const [host, peer] = rig.hosts;
        await startNginx(
          host,
          `server { listen 8080; listen [::]:8080; location /address { return 200 $remote_addr; }
        location /local { allow 127.0.0.1; allow ${host.address}; allow ${host.address6}; deny all; empty_gif; } }`,
        );
        await selectFirewall();
        const listRoutes = () => host.sh('ip rule; ip -6 rule; ip route show table all | grep -c default; true');
        const routesBefore = await listRoutes();
        const step = await injectError({ path: '/bad' });
        await step.report('injected');
        for (const [address, clientAddress] of [
          [host.address, peer.address],
          [`[${host.address6}]`, peer.address6],
        ]) {
          const origin = `http://${address}:8080`;
          expect((await call(peer, `${origin}/bad`)).status).toBe(503);
          expect((await call(peer, `${origin}/address`)).body).toBe(clientAddress);
          expect((await call(peer, `${origin}/local`)).status).toBe(403);
          expect((await call(host, `${origin}/local`, '-I')).status).toBe(200);
        }
        step.stop();
        expect(await step.report('ended')).toMatchObject({ left: [] });
        expect(await listRoutes()).toBe(routesBefore);
      });

      it('A3: a guard on the faulted port meets the fault', async () => {
        await webServer(rig.host);
        await selectFirewall();
        const guards = [{ kind: 'http', url: urlOf(rig.host, '/health'), everyMs: 200, timeoutMs: 5000, failures: 4 }];
        const step = await injectError({}, { guards });
        expect(await step.report('ended')).toMatchObject({
          cause: 'guard',
          effects: [{ proven: true, probePath: 'through', exposure: { affected: 0, eligible: 0 } }],
        });
      });
    });

    it('A4: a guard on a load balancer meets the fault on its pool', async () => {
      const [host, peer] = rig.hosts;
      await webServer(peer);
      await startNginx(
        host,
        `upstream pool { server ${peer.address}:8080; keepalive 4; } server { listen 8000;
      location / { proxy_pass http://pool; proxy_http_version 1.1; proxy_set_header Connection ""; } }`,
      );
      const guards = [
        { kind: 'http', url: `http://${host.address}:8000/`, everyMs: 200, timeoutMs: 5000, failures: 4 },
      ];
      const step = await injectError({ direction: 'outbound' }, { guards });
      expect(await step.report('ended')).toMatchObject({
        cause: 'guard',
        effects: [{ probePath: 'through', processes: ['nginx'] }],
      });
    });

    it.each(['inbound', 'outbound'])('A6: covers an %s pool, and loses no request', async (direction) => {
      const [client, server] = direction === 'inbound' ? rig.hosts.toReversed() : rig.hosts;
      await webServer(server);
      const readResults = await startPooledClient(client, urlOf(server));
      const stateBefore = await hostState(rig.host);
      const step = await injectError({ direction }, {}, 1500);
      const [{ exposure, measured }] = (await step.report('ended')).effects;
      expect(measured).toContain('1 connection already open and closed while idle');
      expect(exposure.affected).toBeGreaterThan(0);
      expect(exposure.eligible).toBe(exposure.affected);
      await eventually(async () => expect(await readResults()).toMatch(/^(200 )+(503 )+(200 ?)+$/));
      await backTo(rig.host, stateBefore);
    });

    it('A6: covers the pool of haproxy, and excludes its health checks', async () => {
      const [host, peer] = rig.hosts;
      await webServer(host);
      const config = ['defaults', 'mode http', 'retries 0', 'listen web', 'bind :8000', 'http-reuse always'];
      config.push('option httpchk GET /healthz', `server web ${host.address}:8080 check inter 100 fall 1000`);
      await peer.sh(`echo '${config.join('\n')}' >/tmp/haproxy.cfg`);
      await peer.background(['haproxy', '-db', '-f', '/tmp/haproxy.cfg']);
      await eventually(() => peer.sh('ss -Htln | grep -q :8000'));
      const readResults = await startPooledClient(peer, 'http://127.0.0.1:8000/');
      const step = await injectError({ count: 5 }, {}, 2000);
      const [{ exposure, processes }] = (await step.report('ended')).effects;
      expect(exposure).toMatchObject({ affected: 5, maxAffected: 5 });
      expect(exposure.excluded).toBeGreaterThan(0);
      expect(processes).toEqual(['web-8080']);
      expect(await readResults()).toMatch(/^(200 )+(503 ){5}(200 ?)+$/);
    });

    it('A6: counts the requests of a connection that stays direct', async () => {
      const [host, peer] = rig.hosts;
      await webServer(host);
      await startPooledClient(peer, urlOf(host));
      const step = await injectError({ 'open-connections': 'keep' }, {}, 1500);
      const [{ exposure }] = (await step.report('ended')).effects;
      expect(exposure).toMatchObject({ affected: 0, remedy: expect.stringContaining('open-connections: reset') });
      expect(exposure.eligible).toBeGreaterThan(0);
    });

    it('A6: leaves an active connection of another protocol open, and counts its traffic', async () => {
      const [host, peer] = rig.hosts;
      await host.background([nodeOn(host), '-e', 'net.createServer((socket) => socket.pipe(socket)).listen(8080)']);
      await eventually(() => host.sh('ss -Htln | grep -q :8080'));
      const code = `const socket = net.connect(8080, '${host.address}'); setInterval(() => socket.write('\\x17\\x03'), 50); socket.resume()`;
      await peer.background([nodeOn(peer), '-e', code]);
      await eventually(() => host.sh('ss -Htn | grep -q :8080'));
      const step = await injectError({}, {}, 3500);
      await step.report('injected');
      await peer.background([nodeOn(peer), '-e', code]);
      const [{ measured, exposure }] = (await step.report('ended')).effects;
      expect(measured).toContain('; 1 connection already open and not covered; 1 connection not HTTP/1');
      expect(exposure).toMatchObject({ affected: 0, remedy: expect.stringMatching(/already open.*TLS/) });
    });
  },
);
