import { beforeEach, describe, expect, it } from 'vitest';
import { faultSuite } from '../agent/support/fault-suite.ts';
import { canTestFaults } from '../agent/support/needs.ts';
import { backTo, hostState, nodeOn, webServer } from '../agent/support/observe.ts';
import { eventually, fault, useRig } from '../agent/support/rig.ts';
import { standInPod } from '../agent/support/stand-in-pod.ts';
import type { TestHost } from '../support/hosts.ts';
import { curl, NETWORK_TOOLS, onlyIptables, sendDatagrams, udpSink } from './network-support.ts';

const LATENCY_MS = 300;
const latency = `${LATENCY_MS}ms`;

/** The shortest round trip of two echoes, or Infinity if both are lost. Load can only lengthen it. */
async function measureRoundTripMs(source: TestHost, address: string, prefix: string[] = []) {
  // Without -U, ping uses the time at which the interface received the reply, which precedes the queue.
  const { stdout } = await source.exec([...prefix, 'ping', '-nU', '-c', '2', '-i', '0.05', '-W', '3', address]);
  return Math.min(...[...stdout.matchAll(/time=([\d.]+)/g)].map(([, ms]) => Number(ms)));
}

async function expectDelayCount(count: number, source: TestHost, address: string, prefix?: string[]) {
  await eventually(async () =>
    expect(Math.floor((await measureRoundTripMs(source, address, prefix)) / LATENCY_MS)).toBe(count),
  );
}

const findDelayPid = (host: TestHost) => host.sh("pgrep -f '[.]cjs packet-delay'");

describe.runIf(canTestFaults(NETWORK_TOOLS))('network-bandwidth', () => {
  const rig = useRig(2);

  it('limits a guard probe over lo whose response exceeds the burst, and counts it apart from clients', async () => {
    const [host, peer] = rig.hosts;
    const server = "require('http').createServer((_, response) => response.end(Buffer.alloc(100_000))).listen(8080)";
    await host.background([nodeOn(host), '-e', server]);
    await eventually(() => host.sh('ss -Htln | grep :8080'));
    const step = await rig.inject({ faults: [fault('network-bandwidth', { rate: '200kB/s', port: 8080 }, 5000)] });
    const request = `curl -sf -m 20 -o /dev/null -w '%{time_total}' http://${host.address}:8080/`;
    expect(Number(await host.sh(`${request} --local-port 64512-65535`))).toBeGreaterThan(0.4);
    await peer.sh(request);
    const [{ exposure, proven }] = (await step.report('ended')).effects;
    expect([proven, exposure.affected]).toEqual([true, exposure.eligible]);
    expect(Math.min(exposure.affected, exposure.excluded)).toBeGreaterThan(5);
  });
});

describe.runIf(canTestFaults(NETWORK_TOOLS) && process.getuid() === 0)('A19: network-latency without tc', () => {
  const rig = useRig(2);
  beforeEach(async () => {
    await rig.host.sh(`mount --bind /dev/null "$(command -v tc)"
      sysctl -qw net.ipv4.conf.all.rp_filter=1`);
  });
  const injectLatency = (args: object, durationMs?: number) =>
    rig.inject({ faults: [fault('network-latency', { latency, ...args }, durationMs)] });

  faultSuite(rig, [
    {
      type: 'network-latency',
      args: { latency, jitter: '20ms' },
      observe: async (host, peer) => (await measureRoundTripMs(host, peer.address)) >= LATENCY_MS - 20,
      measured: /^\d+ms of delay .* \d+ packets matched$/,
    },
  ]);

  it.each([
    ['out', 1, 'nft'],
    ['in', 1, 'nft'],
    ['both', 2, 'iptables'],
  ])('delays direction %s %i times over IPv4 and IPv6 with %s', async (direction, count, firewall) => {
    const [host, peer] = rig.hosts;
    if (firewall === 'iptables') await onlyIptables(host);
    const step = await injectLatency({ direction, 'exclude-port': 8080 });
    await Promise.all([peer.address, peer.address6].map((address) => expectDelayCount(count, host, address)));
    await webServer(peer);
    const connect = `curl -s -o /dev/null -w '%{time_connect}' http://${peer.address}:8080/`;
    await eventually(async () => expect(1000 * Number(await host.sh(connect))).toBeLessThan(LATENCY_MS));
    step.stop();
    expect(await step.report('ended')).toMatchObject({ left: [] });
  });

  it('delays an open connection, and carries GSO packets intact in both directions', async () => {
    const [host, peer] = rig.hosts;
    const echo = `import socket
connection = socket.create_server(('', 7000)).accept()[0]
while data := connection.recv(1 << 20): connection.sendall(data)`;
    const client = `import os, socket, time
connection = socket.create_connection(('${peer.address}', 7000))
def measure_echo(data):
    start = time.monotonic()
    connection.sendall(data)
    assert connection.makefile('rb').read(len(data)) == data
    return time.monotonic() - start
measure_echo(b'x')
open('/tmp/connected', 'w')
while not os.path.exists('/tmp/injected'): time.sleep(0.02)
print(measure_echo(b'x'))
measure_echo(os.urandom(300_000))`;
    await peer.background(['/usr/bin/python3', '-c', echo]);
    await eventually(() => peer.sh('ss -Htln | grep :7000'));
    const result = host.exec(['/usr/bin/python3', '-c', client]);
    await eventually(() => host.sh('rm /tmp/connected'));
    await injectLatency({ latency: '50ms', direction: 'both', port: 7000 });
    await host.sh(': >/tmp/injected');
    expect(await result).toMatchObject({ code: 0, stderr: '' });
    expect(Number((await result).stdout)).toBeGreaterThanOrEqual(0.1);
  });

  it('delays the SYN of short inbound connections, and reports their exposure', async () => {
    const [host, peer] = rig.hosts;
    await webServer(host);
    const step = await injectLatency({ latency: '50ms', direction: 'in', port: 8080 }, 4000);
    const request = `curl -s -o /dev/null -w '%{time_connect}\n' http://${host.address}:8080/`;
    const connectSeconds = (await peer.sh(`for n in 1 2 3 4 5; do ${request}; done`)).split('\n').map(Number);
    expect(Math.min(...connectSeconds)).toBeGreaterThanOrEqual(0.05);
    const [{ exposure, processes }] = (await step.report('ended')).effects;
    expect(exposure.eligible).toBeGreaterThan(15);
    expect(exposure.affected).toBe(exposure.eligible);
    expect(processes).toHaveLength(1);
  });

  it('counts an arriving guard probe as affected while it waits in the queue', async () => {
    const { host } = rig;
    await webServer(host);
    const step = await injectLatency({ latency: '1m', direction: 'in', 'local-port': 8080 });
    await host.exec(['curl', '-m', '0.5', '--local-port', '64512-65535', 'http://127.0.0.1:8080/']);
    step.stop();
    const [{ exposure, proven }] = (await step.report('ended')).effects;
    expect([proven, exposure.affected]).toEqual([true, 0]);
    expect(exposure.excluded).toBeGreaterThan(0);
  });

  it.each(['in', 'out'])(
    'delays a guard probe over lo in direction %s, and no other local client',
    async (direction) => {
      const { host } = rig;
      await webServer(host);
      await injectLatency({ direction, port: 8080 });
      const measureRequestMs = async (address: string, sourcePorts: string) =>
        1000 *
        Number(
          await host.sh(
            `curl -sfg -m 9 -o /dev/null -w '%{time_total}' --local-port ${sourcePorts} http://${address}:8080/`,
          ),
        );
      for (const address of ['127.0.0.1', host.address, '[::1]']) {
        expect(await measureRequestMs(address, '64512-65535')).toBeGreaterThanOrEqual(LATENCY_MS);
        await eventually(async () => expect(await measureRequestMs(address, '40000-41000')).toBeLessThan(LATENCY_MS));
      }
    },
  );

  it('delays masqueraded traffic that the host forwards, and traffic inside a pod', async () => {
    const [host, peer] = rig.hosts;
    const { pid, scope } = await standInPod(host, 'pod');
    const inPod = ['nsenter', '-t', String(pid), '-n'];
    await host.sh(`set -e; ip link add pod0 up type veth peer eth0 netns ${pid}; ip route add 10.96.0.2 dev pod0
      sysctl -qw net.ipv4.ip_forward=1; iptables -t nat -A POSTROUTING -s 10.96.0.2 -j MASQUERADE
      ${inPod.join(' ')} sh -ec 'ip link set eth0 up; ip addr add 10.96.0.2/32 dev eth0
        ip route add default via ${host.address} dev eth0 onlink'`);
    const nodeStep = await injectLatency({ direction: 'both' });
    await expectDelayCount(2, host, peer.address, inPod);
    nodeStep.stop();
    await nodeStep.report('ended');
    const podStep = rig.stepIn([scope], { faults: [fault('network-latency', { latency, direction: 'both' })] });
    await podStep.launch();
    await podStep.report('injected', scope);
    await expectDelayCount(2, host, peer.address, inPod);
    await expectDelayCount(0, host, peer.address);
    podStep.stop();
    expect(await podStep.report('ended', scope)).toMatchObject({ left: [] });
    await expectDelayCount(0, host, peer.address, inPod);
  });

  it('delays traffic in a network namespace that a user namespace owns', async () => {
    const { host } = rig;
    const { pid, scope } = await standInPod(host, 'pod', { network: 'unshare --user --map-root-user --net' });
    const faults = [fault('network-latency', { latency, interface: 'lo' })];
    const step = rig.stepIn([scope], { faults });
    await step.launch();
    await step.report('injected', scope);
    const { stdout } = await host.exec(['nsenter', '-t', String(pid), '-n', 'ping', '-c', '1', '127.0.0.1']);
    expect(Number(/time=(\d+)/.exec(stdout)?.[1])).toBeGreaterThanOrEqual(2 * LATENCY_MS);
    step.stop();
    expect(await step.report('ended', scope)).toMatchObject({ left: [] });
  });

  it.each(['KILL', 'STOP'])('passes traffic and ends after the delay process gets SIG%s', async (signal) => {
    const [host, peer] = rig.hosts;
    const before = await hostState(host);
    const step = await injectLatency({ direction: 'both' });
    await expectDelayCount(2, host, peer.address);
    await host.sh(`kill -${signal} ${await findDelayPid(host)}`);
    await expectDelayCount(0, host, peer.address);
    expect(await step.report('ended')).toMatchObject({ cause: 'vanished', left: [] });
    await backTo(host, before);
  });

  it("does not limit a sender's rate, because a queued packet is not charged to its socket", async () => {
    const [host, peer] = rig.hosts;
    const step = await injectLatency({ latency: '1m', port: 9000 });
    const send = `import socket
for address in '${peer.address}', '${peer.address6}':
    sender = socket.socket(socket.AF_INET6 if ':' in address else socket.AF_INET, socket.SOCK_DGRAM)
    sender.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 10_000)
    sender.settimeout(10)
    for index in range(1000): sender.sendto(bytes(1 + index), (address, 9000))`;
    expect(await host.exec(['/usr/bin/python3', '-c', send])).toMatchObject({ code: 0, stderr: '' });
    step.stop();
    await step.report('ended');
  });

  it("keeps the host's firewall in force, and the source port of a new masqueraded flow", async () => {
    const [host, peer] = rig.hosts;
    await onlyIptables(host);
    await webServer(host);
    await host.sh(`iptables -t security -A INPUT -p tcp --dport 8080 -j DROP
      iptables -t nat -A POSTROUTING -p udp -j MASQUERADE --random`);
    const receive = `import socket
receiver = socket.socket(type=socket.SOCK_DGRAM)
receiver.bind(('', 9000))
receiver.settimeout(20)
print(len({receiver.recvfrom(9)[1] for _ in range(10)}))`;
    const sourceCount = peer.exec(['/usr/bin/python3', '-c', receive]);
    await eventually(() => peer.sh('ss -Hlun | grep :9000'));
    await injectLatency({ latency: '100ms', direction: 'both' });
    expect(await curl(peer, host.address)).toBe(28);
    await sendDatagrams(host, peer.address, 10);
    expect(await sourceCount).toMatchObject({ stdout: '1\n', stderr: '' });
  });

  it('corrupts packets so that the receiver discards them', async () => {
    const [host, peer] = rig.hosts;
    const readReceived = await udpSink(peer);
    const step = await injectLatency({ latency: '5ms', corrupt: '50%', port: 9000 }, 3000);
    const send = `import socket
for index in range(200): socket.socket(type=socket.SOCK_DGRAM).sendto(b'%0500d' % index, ('${peer.address}', 9000))`;
    await host.exec(['/usr/bin/python3', '-c', send]);
    const [{ measured }] = (await step.report('ended')).effects;
    const received = await readReceived();
    expect(measured).toMatch(/, \d+ corrupted; 200 packets matched$/);
    expect(Math.abs(received.length - 100)).toBeLessThan(50);
    expect(received.filter((index) => !(index < 200))).toEqual([]);
  });

  it('delivers the queued packets in order at a normal end, with their duplicates', async () => {
    const [host, peer] = rig.hosts;
    const readReceived = await udpSink(peer);
    const step = await injectLatency({ latency: '1m', duplicate: '100%', port: 9000 }, 4000);
    await sendDatagrams(host, peer.address, 50);
    expect(await readReceived()).toEqual([]);
    const [{ exposure }] = (await step.report('ended')).effects;
    expect(exposure).toMatchObject({ unit: 'packets', affected: 50, eligible: 50 });
    const expected = Array.from({ length: 100 }, (_, index) => index >> 1);
    await eventually(async () => expect(await readReceived()).toEqual(expected));
  });
});
