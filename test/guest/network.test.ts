import { beforeAll, describe, expect, it } from 'vitest';
import { faultSuite } from '../agent/support/fault-suite.ts';
import { hostState } from '../agent/support/observe.ts';
import { eventually, fault } from '../agent/support/rig.ts';
import { standInPod } from '../agent/support/stand-in-pod.ts';
import { canBootGuest, useGuest } from '../support/guest.ts';
import type { TestHost } from '../support/hosts.ts';

const TOOLS = {
  nft: 'nftables',
  iptables: 'iptables',
  ping: 'iputils-ping',
  curl: 'curl',
  ps: 'procps',
  'stress-ng': 'stress-ng',
};
const MODULES = 'macvlan ifb nft_socket nft_ct sch_netem sch_htb sch_fq sch_ingress cls_u32 act_mirred act_gact'.split(
  ' ',
);
const DURATION_MS = 6500;

/** Sends all its echoes at once, and gives each answer in the order of arrival. */
async function ping(from: TestHost, address: string, count: number, ...flags: string[]) {
  const { stdout } = await from.exec(['ping', '-n', '-c', `${count}`, '-l', `${count}`, '-W', '1', ...flags, address]);
  return [...stdout.matchAll(/icmp_seq=(\d+) .*time=([\d.]+)/g)].map(([, serial, ms]) => ({
    serial: +serial,
    ms: +ms,
  }));
}

/** Seconds for one request, and for its connection. A busy machine only adds to them. */
async function timings(from: TestHost, url: string) {
  const [connect, total] = (await from.sh(`curl -sg -o /dev/null -w '%{time_connect} %{time_total}' ${url}`)).split(
    ' ',
  );
  return { connect: Number(connect), total: Number(total) };
}

describe.runIf(canBootGuest(TOOLS))('network faults that need netem', () => {
  const rig = useGuest({ hosts: 2, modules: MODULES });

  // The suite compares every qdisc afterwards: htb on the default route's interface, mq as on EC2, and a tuned fq.
  beforeAll(async () => {
    const [host, peer] = rig.hosts;
    await host.sh(`set -e
      ip link add ena0 link eth0 numtxqueues 4 up type macvlan; ip addr add 10.98.0.1/24 dev ena0
      ip link add fq0 link eth0 up type macvlan; ip addr add 10.97.0.1/24 dev fq0
      tc qdisc add dev ena0 root mq
      tc qdisc add dev fq0 root fq limit 4321 flow_limit 321 quantum 9000
      tc qdisc add dev eth0 root handle 1: htb default 7; tc class add dev eth0 parent 1: classid 1:7 htb rate 1gbit quantum 9000
      tc qdisc add dev fq0 clsact; tc filter add dev fq0 egress pref 100 u32 match ip dst 192.0.2.1 action drop
      head -c 150000 /dev/zero >/tmp/large; echo ok >/tmp/index.html; busybox httpd -p 8080 -h /tmp
      busybox httpd -p 8081 -h /tmp`);
    await peer.sh('ip addr add 10.98.0.2/24 dev eth0; ip addr add 10.97.0.2/24 dev eth0');
  });

  faultSuite(
    rig,
    [
      {
        type: 'network-latency',
        args: { latency: '800ms', jitter: '100ms', port: 8080, 'target-process': 'httpd' },
        async observe(host, peer) {
          const { connect, total } = await timings(peer, `http://${host.address}:8080/`);
          return connect >= 0.7 && total >= 1.4;
        },
        measured: /^([789]\d\dms|1(\.[0-4]\d*)?s) of delay .* \d+ packets matched$/,
      },
      {
        type: 'network-corrupt',
        args: { percent: '50%', interface: 'fq0' },
        observe: async (host) => (await ping(host, '10.97.0.2', 30)).length < 27,
        measured: /^[3-6]\d(\.\d+)?% of 200 probes corrupted/,
      },
      {
        type: 'network-latency',
        name: 'network-latency with duplicates and corruption',
        args: { latency: '300ms', duplicate: '100%', corrupt: '30%', interface: 'ena0' },
        async observe(host) {
          const answers = await ping(host, '10.98.0.2', 12, '-l', '1', '-i', '0.1');
          return (
            answers.length > new Set(answers.map(({ serial }) => serial)).size && answers.every(({ ms }) => ms >= 290)
          );
        },
        measured: / of delay .* probes duplicated, .* probes corrupted/,
      },
      {
        type: 'network-duplicate',
        args: { percent: '100%', interface: 'ena0' },
        observe: async (host) => (await ping(host, '10.98.0.2', 3, '-l', '1', '-i', '0.1')).length > 3,
        measured: /^100% of 200 probes duplicated/,
      },
      {
        type: 'network-reorder',
        args: { percent: '50%', latency: '300ms', 'ip-version': 6 },
        observe: async (host, peer) =>
          (await ping(host, peer.address6, 20)).some(({ serial }, at) => serial !== at + 1),
        measured: /^[3-6]\d(\.\d+)?% of 200 probes arrived ahead/,
      },
      {
        type: 'network-bandwidth',
        args: { rate: '800kbit/s' },
        observe: async (host, peer) => (await timings(peer, `http://${host.address}:8080/large`)).total > 1.3,
        measured: /held back by the limit/,
      },
    ].map((row) => ({ ...row, durationMs: DURATION_MS })),
  );

  it('delays both ways without dropping a burst, beside another fault, and spares the SSM Agent', async () => {
    const [host, peer] = rig.hosts;
    const before = await hostState(host);
    const step = await rig.inject({
      faults: [
        fault('network-latency', { latency: '2s', direction: 'both' }),
        fault('network-partition', { mode: 'reset', port: 8080 }),
      ],
    });
    const flood = `exec 3>/dev/udp/10.99.0.1/9; for ((n = 0; n < 3000; n++)); do printf x >&3; done 2>/dev/null; :`;
    await host.exec(['bash', '-c', flood]);
    const [[slow], spared] = await Promise.all([
      ping(host, peer.address, 1, '-W', '20'),
      // The peer refuses the connection, which takes one round trip on the SSM Agent's port.
      host.runScript(`curl -s -m 20 -w '%{time_total}' http://${peer.address}:443/`),
    ]);
    expect(slow.ms).toBeGreaterThanOrEqual(4000);
    expect(Number.parseFloat(spared.stdout)).toBeLessThan(2);
    const probe = await host.sh(
      "curl -s -m 30 -o /dev/null -w '%{time_total}' --local-port 64512-65535 http://127.0.0.1:8081/",
    );
    // The SYN-ACK, the request and the response.
    expect(Number(probe)).toBeGreaterThanOrEqual(6);
    const [, sent] = /qdisc netem .*out root.*\n Sent \d+ bytes (\d+) pkt \(dropped 0,/.exec(
      await host.sh('tc -s qdisc show'),
    );
    expect(Number(sent)).toBeGreaterThan(1500);
    expect((await peer.exec(['curl', '-s', `http://${host.address}:8080/`])).code).toBe(7);
    step.stop();
    expect(await step.report('ended')).toMatchObject({ left: [] });
    await eventually(async () => expect(await hostState(host)).toEqual(before));
    expect(await host.sh('tc filter show dev fq0 egress')).toContain('pref 100 ');
  });

  it.each(['nft', 'iptables'])('A19: delays both ways without tc, with %s', async (firewall) => {
    const [host, peer] = rig.hosts;
    const hidden = firewall === 'nft' ? 'tc' : 'tc nft';
    const paths = await host.sh(`for tool in ${hidden}; do command -v $tool; done | xargs realpath | xargs`);
    await host.sh(`for path in ${paths}; do mount --bind /dev/null $path; done`);
    try {
      const step = await rig.inject({ faults: [fault('network-latency', { latency: '500ms', direction: 'both' })] });
      const { connect, total } = await timings(peer, `http://${host.address}:8080/large`);
      expect([connect >= 1, total >= 2]).toEqual([true, true]);
      expect((await ping(host, peer.address6, 1, '-U', '-W', '20'))[0].ms).toBeGreaterThanOrEqual(1000);
      // The second queue has received packets only if the kernel accepted their padding.
      expect(await host.sh("awk '$8 > 0' /proc/net/netfilter/nfnetlink_queue | wc -l")).toBe('2');
      step.stop();
      expect(await step.report('ended')).toMatchObject({ left: [], effects: [{ proven: true }] });
    } finally {
      await host.sh(`umount ${paths}`);
    }
  });

  it("delays and loads one pod under cgroup v2, and leaves the node's queues alone", async () => {
    const { host } = rig;
    const { pid, cgroup, scope } = await standInPod(host, 'pod');
    const inPod = (script) => host.sh(`nsenter -t ${pid} -n sh -ec '${script}'`);
    await host.sh(`ip link add pod0 up type veth peer eth0 netns ${pid}; ip addr add 10.96.0.1/24 dev pod0`);
    await inPod('ip link set eth0 up; ip addr add 10.96.0.2/24 dev eth0; ip route add default via 10.96.0.1');
    const state = () =>
      Promise.all([inPod('tc qdisc show; nft list tables'), host.sh('tc qdisc show; nft list tables')]);
    const members = () =>
      host.sh(`for pid in $(cat /sys/fs/cgroup/${cgroup}/cgroup.procs); do cat /proc/$pid/comm; done`);
    const quickestMs = async () => Math.min(...(await ping(host, '10.96.0.2', 3, '-W', '20')).map(({ ms }) => ms));
    const before = await state();
    const faults = [fault('cpu-stress', { cores: 1, load: 5 }), fault('network-latency', { latency: '1s' })];
    const step = rig.stepIn([scope], { faults });
    await step.launch();
    for (const phase of ['ready', 'injected'] as const) await step.report(phase, scope);
    expect(await quickestMs()).toBeGreaterThanOrEqual(1000);
    expect([(await state())[1], await members()]).toEqual([before[1], expect.stringContaining('stress-ng')]);
    step.stop();
    expect(await step.report('ended', scope)).toMatchObject({ cause: 'stopped', left: [] });
    expect([await state(), await members()]).toEqual([before, 'sleep']);
    expect(await quickestMs()).toBeLessThan(1000);
  });
});
