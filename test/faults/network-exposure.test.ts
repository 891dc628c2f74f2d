import { beforeEach, describe, expect, it } from 'vitest';
import { canTestFaults } from '../agent/support/needs.ts';
import { nodeOn, webServer } from '../agent/support/observe.ts';
import { fault, useRig, eventually as waitUntil } from '../agent/support/rig.ts';
import { standInPod } from '../agent/support/stand-in-pod.ts';
import { curl, lookUp, NETWORK_TOOLS, onlyIptables } from './network-support.ts';

const REFUSED = 7;
const createGuard = (host: string, port = 8080) => ({
  kind: 'tcp',
  host,
  port,
  everyMs: 100,
  timeoutMs: 500,
  failures: 2,
});
const createReset = (args, durationMs?: number) => fault('network-partition', { mode: 'reset', ...args }, durationMs);

describe.runIf(canTestFaults(NETWORK_TOOLS))('the exposure of network faults', () => {
  const rig = useRig(2);

  async function runStep(plan) {
    const step = rig.step(plan);
    await step.launch();
    return step.report('ended');
  }

  describe.each(['nft', 'iptables'])('with %s', (firewall) => {
    beforeEach(async () => {
      if (firewall === 'iptables') await onlyIptables(rig.host);
      await webServer(rig.host);
    });

    it("A3: a probe of the host's own port is faulted in each direction, and counts as excluded", async () => {
      for (const [direction, address] of [
        ['in', rig.host.address],
        ['out', '127.0.0.1'],
      ]) {
        const faults = [fault('network-partition', { 'local-port': 8080, direction })];
        const { cause, effects, left } = await runStep({ faults, guards: [createGuard(address)] });
        expect({ cause, left }).toEqual({ cause: 'guard', left: [] });
        expect(effects[0].exposure).toMatchObject({ unit: 'packets', affected: 0, eligible: 0 });
        expect(effects[0].exposure.excluded).toBeGreaterThan(0);
      }
    });

    it('A3: a probe is exempt on a loopback-only port, and when peers excludes other clients', async () => {
      const [host, peer] = rig.hosts;
      await host.background([
        nodeOn(host),
        '-e',
        "require('http').createServer((_, r) => r.end()).listen(7000, '127.0.0.1')",
      ]);
      await waitUntil(async () => expect(await curl(host, '127.0.0.1', 7000)).toBe(0));
      const faults = [
        createReset({ peers: peer.address }, 800),
        fault('network-loss', { percent: '100%', port: 7000 }, 800),
      ];
      const guards = [createGuard(host.address), createGuard('127.0.0.1', 7000)];
      expect(await runStep({ faults, guards })).toMatchObject({ cause: 'duration' });
    });

    it('A3: other loopback clients are exempt when the ephemeral range overlaps the probe ports', async () => {
      const { host } = rig;
      await host.sh('echo 64512 65535 >/proc/sys/net/ipv4/ip_local_port_range');
      const faults = [createReset({ 'local-port': 8080 })];
      const step = await rig.inject({ faults, guards: [{ ...createGuard(host.address), failures: 1000 }] });
      expect(await curl(host, host.address)).toBe(0);
      step.stop();
      expect((await step.report('ended')).effects[0].exposure.excluded).toBeGreaterThan(0);
    });

    it('A3: a probe that DNAT redirects to a container bypasses the fault, and is classified as around', async () => {
      const [host, peer] = rig.hosts;
      const createServer = (port: number) => `require('http').createServer((_, r) => r.end()).listen(${port})`;
      const pid = await host.background(['unshare', '--net', nodeOn(host), '-e', createServer(7001)]);
      // Port 7001 also has a listener on the host, as it does with docker-proxy.
      await host.background([nodeOn(host), '-e', createServer(7001)]);
      await waitUntil(() => host.sh(`ss -Hltn | grep :7001 && nsenter -t ${pid} -n ss -Hltn | grep :7001`));
      await host.sh(`set -e; ip link add veth0 type veth peer name eth0 netns ${pid}
        ip link add docker0 type bridge; ip link set veth0 master docker0 up
        ip address add 192.168.4.1/24 dev docker0; ip link set docker0 up; echo 1 >/proc/sys/net/ipv4/ip_forward
        nsenter -t ${pid} -n sh -c 'ip address add 192.168.4.2/24 dev eth0; ip link set eth0 up
          ip route add default via 192.168.4.1'
        for chain in PREROUTING OUTPUT; do
          iptables -t nat -A $chain -d ${host.address} -p tcp --dport 7000:7001 -j DNAT --to-destination 192.168.4.2:7001
        done`);
      await waitUntil(async () => expect(await curl(peer, host.address, 7000)).toBe(0));
      const step = await rig.inject({
        faults: [createReset({}, 2500), fault('network-loss', { percent: '100%', port: 7001 }, 2500)],
        guards: [7000, 7001].map((port) => createGuard(host.address, port)),
      });
      expect(await curl(peer, host.address, 7000)).not.toBe(0);
      const expected = { failedCount: 0, paths: ['around', 'around'] };
      expect(await step.report('ended')).toMatchObject({ cause: 'duration', guards: [expected, expected] });
    });

    it("A3: a probe that reaches the host's listener is classified as through", async () => {
      const faults = [fault('network-loss', { percent: '0.01%', 'local-port': 8080 }, 1500)];
      const guards = [rig.host.address, '127.0.0.1'].map((address) => createGuard(address));
      for (const guard of guards) {
        expect((await runStep({ faults, guards: [guard] })).guards).toMatchObject([{ paths: ['through'] }]);
      }
    });

    it("counts a local DNS cache's matching packets as eligible and not affected", async () => {
      const [host, peer] = rig.hosts;
      const code = `process.title = 'dnsmasq'; process.on('SIGUSR2', () => {
        const socket = require('dgram').createSocket('udp4');
        for (const port of [5353, 5353, 5354]) socket.send('query', port, '${peer.address}');
      }); setInterval(() => {}, 1000)`;
      const pid = await host.background([nodeOn(host), '-e', code]);
      await waitUntil(() => host.sh(`grep -x dnsmasq /proc/${pid}/comm`));
      await host.sh(`set -e; cd /sys/fs/cgroup; [ -e cgroup.controllers ] || cd unified
        mkdir system.slice/dnsmasq.service; echo ${pid} >system.slice/dnsmasq.service/cgroup.procs`);
      const step = await rig.inject({ faults: [fault('network-partition', { 'remote-port': 5353 }, 5000)] });
      await host.sh(`kill -USR2 ${pid}`);
      const [{ exposure }] = (await step.report('ended')).effects;
      expect(exposure).toMatchObject({ affected: 0, eligible: 2, remedy: expect.stringContaining('DNS cache') });
    });

    it('A9: covers an interface with a policy route, and one with only a subnet route', async () => {
      const { host } = rig;
      const pid = await host.background([
        'unshare',
        '--net',
        nodeOn(host),
        '-e',
        "require('http').createServer((_, r) => r.end()).listen(8080)",
      ]);
      await waitUntil(() => host.sh(`[ "$(readlink /proc/${pid}/ns/net)" != "$(readlink /proc/self/ns/net)" ]`));
      await host.sh(`set -e; for n in 1 2; do
          ip link add eth$n type veth peer name peer$n netns ${pid}; ip link set eth$n up
          nsenter -t ${pid} -n sh -c "ip address add 192.168.$n.2/24 dev peer$n; ip link set peer$n up"
        done
        nsenter -t ${pid} -n ip route add default dev peer1
        ip route add default dev eth1 table 100; ip rule add to 192.168.1.2 table 100
        ip address add 192.168.2.1/24 dev eth2`);
      const callBoth = () => Promise.all(['192.168.1.2', '192.168.2.2'].map((address) => curl(host, address)));
      await waitUntil(async () => expect(await callBoth()).toEqual([0, 0]));
      const step = await rig.inject({ faults: [createReset({ 'remote-port': 8080 }, 5000)] });
      expect(await callBoth()).toEqual([REFUSED, REFUSED]);
      expect((await step.report('ended')).effects[0].exposure).toMatchObject({ affected: 2, eligible: 2, excluded: 0 });
      expect(await callBoth()).toEqual([0, 0]);
    });
  });

  it("A3: the node's probe of a pod is faulted, and counts as excluded", async () => {
    const { host } = rig;
    const argv = [nodeOn(host), '-e', "require('http').createServer((_, r) => r.end()).listen(8080)"];
    const { pid, scope } = await standInPod(host, 'pod', { argv });
    await host.sh(`set -e; ip link add pod0 type veth peer name eth0 netns ${pid}
      ip address add 192.168.3.1/24 dev pod0; ip link set pod0 up
      nsenter -t ${pid} -n sh -c 'ip address add 192.168.3.2/24 dev eth0; ip link set eth0 up'`);
    await waitUntil(async () => expect(await curl(host, '192.168.3.2')).toBe(0));
    const scopes = [{ ...scope, address: '192.168.3.2', guards: [0] }];
    const step = rig.stepIn(scopes, {
      faults: [fault('network-partition', { 'local-port': 8080 })],
      guards: [createGuard('192.168.3.2')],
    });
    await step.launch();
    const { cause, effects } = await step.report('ended', scope);
    expect(cause).toBe('guard');
    expect(effects[0].exposure.affected).toBe(0);
    expect(effects[0].exposure.excluded).toBeGreaterThan(0);
  });

  it('runs packet and DNS faults on a host without ss', async () => {
    const [host, peer] = rig.hosts;
    const code = `process.title = 'orders'; require('http').createServer((_, response) =>
      require('dns').resolve4('stock.internal', (error) => response.end(String(error?.code)))).listen(7000)`;
    await host.background([nodeOn(host), '-e', code]);
    await waitUntil(async () => expect(await curl(peer, host.address, 7000)).toBe(0));
    await host.sh('for tool in /usr/bin/ss /usr/sbin/ss; do [ ! -e $tool ] || mount --bind /dev/null $tool; done');
    const step = await rig.inject({
      faults: [fault('dns-failure', { domains: 'stock.internal' }, 4000), createReset({ 'local-port': 7000 }, 4000)],
    });
    expect(await curl(peer, host.address, 7000)).toBe(REFUSED);
    expect(await host.sh('curl -s 127.0.0.1:7000')).toBe('ESERVFAIL');
    expect((await step.report('ended')).effects).toMatchObject([{ processes: ['orders'] }, { processes: ['orders'] }]);
  });

  it("A10: dns-failure counts the service's queries, and excludes those of an unrelated process", async () => {
    const { host } = rig;
    const code = `process.title = 'orders'; require('http').createServer((_, response) =>
      require('dns').resolve4('stock.internal', (error) => response.end(String(error?.code)))).listen(7000)`;
    await host.background([nodeOn(host), '-e', code]);
    await waitUntil(async () => expect(await curl(host, host.address, 7000)).toBe(0));
    const measure = async (sendQueries: () => Promise<unknown>) => {
      const step = await rig.inject({ faults: [fault('dns-failure', { domains: 'stock.internal' }, 5000)] });
      await sendQueries();
      return (await step.report('ended')).effects[0];
    };
    const unrelated = await measure(async () => expect(await lookUp(host, 'stock.internal')).toBe(''));
    expect(unrelated.exposure).toMatchObject({ unit: 'queries', affected: 0, eligible: 0 });
    expect(unrelated.exposure.excluded).toBeGreaterThan(0);
    const service = await measure(async () => expect(await host.sh('curl -s 127.0.0.1:7000')).toBe('ESERVFAIL'));
    expect(service).toMatchObject({ processes: ['orders'], exposure: { excluded: 0 } });
    expect(service.exposure.affected).toBeGreaterThan(0);
  });

  it("target-process covers a child process's open connection", async () => {
    const [host, peer] = rig.hosts;
    await peer.background([
      nodeOn(peer),
      '-e',
      "require('net').createServer((s) => s.on('error', () => {}).resume()).listen(7000)",
    ]);
    await waitUntil(() => peer.sh('ss -Hltn | grep :7000'));
    await host.sh(`echo 'exec 3>/dev/tcp/${peer.address}/7000; while echo >&3; do sleep 0.05; done' >/tmp/worker`);
    await host.background(['bash', '-c', 'bash /tmp/worker; sleep 1000', 'supervisor']);
    const countConnections = async () => Number(await host.sh('ss -Htn state established dport = :7000 | wc -l'));
    await waitUntil(async () => expect(await countConnections()).toBe(1));
    await rig.inject({ faults: [createReset({ 'target-process': 'supervisor' })] });
    await waitUntil(async () => expect(await countConnections()).toBe(0));
  });

  it('A13: a partition of an unused port reports no affected packet while a guard fails', async () => {
    await webServer(rig.host);
    const step = await rig.inject({ faults: [createReset({ port: 9999 })], guards: [createGuard(rig.host.address)] });
    await rig.host.sh('iptables -A INPUT -p tcp --dport 8080 -j REJECT');
    const { cause, effects } = await step.report('ended');
    expect(cause).toBe('guard');
    expect(effects[0]).toMatchObject({ proven: false, exposure: { affected: 0, eligible: 0, excluded: 0 } });
  });
});
