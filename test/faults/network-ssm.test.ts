import { beforeEach, describe, expect, it } from 'vitest';
import { canTestFaults } from '../agent/support/needs.ts';
import { nodeOn, webServer } from '../agent/support/observe.ts';
import { fault, useRig, eventually as waitUntil } from '../agent/support/rig.ts';
import { curl, NETWORK_TOOLS, onlyIptables } from './network-support.ts';

const REFUSED = 7;

/** Each path makes one call and responds with its result. `/pooled/PORT` reuses its connection. */
const createApplication = (peerAddress: string) => `
  process.title = 'orders';
  const http = require('http');
  const pool = new http.Agent({ keepAlive: true, keepAliveMsecs: 600000 });
  http.createServer((request, response) => {
    const [, kind, port] = request.url.split('/');
    if (!kind) return response.end();
    if (kind === 'dns') return require('dns').resolve4('stock.internal', (error) => response.end(error?.code ?? 'resolved'));
    const options = { host: '${peerAddress}', port, agent: kind === 'pooled' && pool };
    const call = http.get(options, (reply) => reply.resume().on('end', () => response.end(String(reply.statusCode))));
    call.on('error', (error) => response.end((call.reusedSocket ? 'reused ' : '') + error.code));
  }).listen(8080)`;

describe.runIf(canTestFaults(NETWORK_TOOLS))('an application that was started from Run Command', () => {
  const rig = useRig(2);
  const callApplication = (path: string) => rig.host.sh(`curl -s -m 10 127.0.0.1:8080/${path}`);
  const listFaultCgroups = () => rig.host.sh("find /sys/fs/cgroup -name 'squall-run*'");

  async function startApplication() {
    const [host, peer] = rig.hosts;
    const server = `for (const port of [443, 5432])
      require('http').createServer({ keepAliveTimeout: 0 }, (_, response) => response.end()).listen(port)`;
    await peer.background([nodeOn(peer), '-e', server]);
    await host.runScript(`setsid ${nodeOn(host)} -e "${createApplication(peer.address)}" >/dev/null 2>&1 </dev/null &`);
    await waitUntil(async () => expect(await callApplication('new/5432')).toBe('200'));
    expect(await host.sh('cat /proc/$(pgrep -x orders)/cgroup')).toContain('ssm-agent');
  }

  /** A command is in the SSM Agent's cgroup, so its request stands for the SSM Agent's. */
  async function expectSsmReachable() {
    const script = `curl -sf -m 10 ${rig.hosts[1].address}:443 && getent ahostsv4 stock.internal`;
    expect(await rig.host.runScript(script)).toMatchObject({ code: 0 });
  }

  describe.each(['nft', 'iptables'])('with %s', (firewall) => {
    beforeEach(async () => {
      if (firewall === 'iptables') await onlyIptables(rig.host);
    });

    it('A8: is partitioned by default, on port 443 too, until the revert document runs', async () => {
      const [host, peer] = rig.hosts;
      await startApplication();
      for (const port of [443, 5432]) expect(await callApplication(`pooled/${port}`)).toBe('200');
      const step = await rig.inject({
        faults: [fault('network-partition', { mode: 'reset' }), fault('dns-failure', { domains: '*' })],
      });
      expect(await curl(peer, host.address)).toBe(REFUSED);
      for (const port of [443, 5432]) {
        expect(await callApplication(`pooled/${port}`)).toBe('reused ECONNRESET');
        expect(await callApplication(`new/${port}`)).toBe('ECONNREFUSED');
      }
      await expectSsmReachable();
      expect(await step.revert()).toMatchObject({ code: 0 });
      expect(await curl(peer, host.address)).toBe(0);
      expect([await callApplication('new/443'), await callApplication('dns')]).toEqual(['200', 'resolved']);
      expect(await listFaultCgroups()).toBe('');
    });

    it('A8: has its lookups failed, while the SSM Agent resolves the same name', async () => {
      await startApplication();
      const step = await rig.inject({ faults: [fault('dns-failure', { domains: 'stock.internal' }, 3000)] });
      expect(await callApplication('dns')).toBe('ESERVFAIL');
      await expectSsmReachable();
      expect(await step.report('ended')).toMatchObject({ left: [], effects: [{ processes: ['orders'] }] });
      expect(await callApplication('dns')).toBe('resolved');
    });

    it('A8: loses incoming packets although it had no socket at setup, until the lease is stopped', async () => {
      const [host, peer] = rig.hosts;
      await webServer(peer, 443);
      const worker = `until [ -e /tmp/start ]; do sleep 0.05; done; curl -s -m 1 ${peer.address}:443; echo $? >/tmp/code`;
      await host.runScript(`setsid sh -c '${worker}' >/dev/null 2>&1 </dev/null &`);
      const step = await rig.inject({ faults: [fault('network-loss', { percent: '100%' })] });
      await host.sh('touch /tmp/start');
      await waitUntil(async () => expect(await host.sh('cat /tmp/code')).toBe('28'));
      await expectSsmReachable();
      step.stop();
      expect(await step.report('ended')).toMatchObject({ cause: 'stopped', left: [] });
      expect(await listFaultCgroups()).toBe('');
      await host.sh('rm /tmp/start /tmp/code');
    });

    it('A8: is subject to inbound and outbound HTTP faults, with its open connection', async () => {
      const [host, peer] = rig.hosts;
      await startApplication();
      expect(await callApplication('pooled/5432')).toBe('200');
      const outbound = await rig.inject({
        faults: [fault('http-error', { direction: 'outbound', port: 5432, status: 503 })],
      });
      expect(await callApplication('pooled/5432')).toBe('503');
      outbound.stop();
      await outbound.report('ended');
      await rig.inject({ faults: [fault('http-error', { port: 8080, status: 503 })] });
      expect(await peer.sh(`curl -s -o /dev/null -w '%{http_code}' ${host.address}:8080`)).toBe('503');
      await expectSsmReachable();
    });
  });

  it.runIf(process.getuid() === 0)('A8: is delayed when target-process names it', async () => {
    await startApplication();
    const step = await rig.inject({
      faults: [fault('network-latency', { latency: '300ms', 'target-process': 'orders', 'remote-port': 443 })],
    });
    expect(await callApplication('new/443')).toBe('200');
    await expectSsmReachable();
    step.stop();
    const { effects, left } = await step.report('ended');
    expect(effects[0].exposure.affected).toBeGreaterThan(0);
    expect([left, await listFaultCgroups()]).toEqual([[], '']);
  });

  it("A8: is named in the refusal of an HTTP fault on one of the SSM Agent's ports", async () => {
    await startApplication();
    const step = rig.step({ faults: [fault('http-abort', { direction: 'outbound', port: 443 })] });
    await step.launch();
    expect((await step.report('refused')).reason).toMatch(/process orders .*Run Command.*port 443/);
  });

  it("A8: leaves the port of the SSM Agent's proxy exempt", async () => {
    const [host, peer] = rig.hosts;
    await webServer(peer, 3128);
    await webServer(peer, 3129);
    await host.runScript(`https_proxy=${peer.address}:3128 setsid ${nodeOn(host)} \\
      -e "process.title = 'ssm-agent-worker'; setInterval(() => {}, 1000)" >/dev/null 2>&1 </dev/null &`);
    await waitUntil(() => host.sh('pgrep ssm-agent-work'));
    await rig.inject({ faults: [fault('network-partition', { mode: 'reset' })] });
    const runRequest = async (port: number) => (await host.runScript(`curl -s -m 10 ${peer.address}:${port}`)).code;
    expect([await runRequest(3128), await runRequest(3129)]).toEqual([0, REFUSED]);
  });
});
