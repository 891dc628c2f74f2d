import { afterEach, beforeEach, describe, expect, it } from 'vitest';
import { canTestFaults } from '../agent/support/needs.ts';
import { nodeOn, webServer } from '../agent/support/observe.ts';
import { eventually, fault, useRig } from '../agent/support/rig.ts';
import { curl, iptablesRules, lookUp, NETWORK_TOOLS, onlyIptables, sendDatagrams, udpSink } from './network-support.ts';

const REFUSED = 7;
const reset = (args) => fault('network-partition', { mode: 'reset', ...args });

describe.runIf(canTestFaults(NETWORK_TOOLS))('what network faults match', () => {
  const rig = useRig(2);

  /** Holds the faults while `look` runs. The report of the injection waits 2 s for a proof, which `provoke` can give. */
  async function during(faults, look, provoke = () => {}) {
    const step = rig.step({ faults });
    await step.launch();
    await eventually(async () => {
      await provoke();
      expect(step.sent('refused') ?? step.sent('ended') ?? step.sent('injected')).toBeDefined();
    });
    expect(step.sent('refused') ?? step.sent('ended')).toBeUndefined();
    await look();
    step.stop();
    expect(await step.report('ended')).toMatchObject({ cause: 'stopped', left: [] });
  }

  describe.each(['nft', 'iptables'])('with %s', (firewall) => {
    let before: string;
    const rules = () => (firewall === 'nft' ? rig.host.sh('nft -s list ruleset') : iptablesRules(rig.host));
    beforeEach(async () => {
      if (firewall === 'iptables') await onlyIptables(rig.host);
      await rig.host.sh('iptables -A INPUT -p tcp --dport 7777 -j DROP');
      before = await rules();
    });
    afterEach(async () => expect(await rules()).toBe(before));

    it('by port, peer, exclusion and IP version, and one fault leaves nothing to the next', async () => {
      const [host, peer] = rig.hosts;
      await Promise.all([webServer(host), webServer(peer), webServer(peer, 9090)]);
      const paths = {
        in: () => curl(peer, host.address),
        out: () => curl(host, peer.address),
        out6: () => curl(host, peer.address6),
        other: () => curl(host, peer.address, 9090),
      };
      const name = `ip-${peer.address.replaceAll('.', '-')}.ec2.internal`;
      const crowd = Array.from({ length: 490 }, (_, n) => `2001:db8:aaaa:bbbb:cccc:dddd:eeee:${n}`);
      for (const [args, expected] of [
        [{ 'remote-port': '1,2,3,4,5,6,7,8,8000-8100,8080', peers: [name, ...crowd] }, ['out', 'out6']],
        [{ 'local-port': 8080, direction: 'in', protocol: 'tcp' }, ['in']],
        [{ 'exclude-port': 9090, 'exclude-peers': 'fd99::/64', peers: '10.99.1.7/24, ::/0' }, ['in', 'out']],
        [{ peers: [`${peer.address}:9090`, peer.address6] }, ['out6', 'other']],
        [{ peers: peer.address, 'exclude-peers': `${name}:8080` }, ['in', 'other']],
        [{ 'ip-version': 6, interface: 'eth0' }, ['out6']],
      ]) {
        const look = async () => {
          const refused = [];
          for (const [path, call] of Object.entries(paths)) if ((await call()) === REFUSED) refused.push(path);
          expect(refused, JSON.stringify(args).slice(0, 100)).toEqual(expected);
        };
        await during([reset(args)], look, paths[expected[0]]);
      }
    });

    it('by process, for its own port and its new connections, and no other process', async () => {
      const [host, peer] = rig.hosts;
      const caller = `process.title = 'caller';
        require('http').createServer((_, reply) => fetch('http://${peer.address}:8080', { headers: { connection: 'close' } })
          .then(() => reply.end('ok'), () => reply.end('cut'))).listen(7000)`;
      const pid = await host.background([nodeOn(host), '-e', caller]);
      await Promise.all([webServer(host), webServer(peer)]);
      const calls = () => host.sh('curl -s -m 20 http://127.0.0.1:7000');
      await eventually(async () => expect(await calls()).toBe('ok'));
      const cgroup = () => host.sh(`cat /proc/${pid}/cgroup; find /sys/fs/cgroup -name 'squall-run*'`);
      const home = await cgroup();
      const faults = [
        reset({ 'target-process': 'caller' }),
        fault('dns-failure', { domains: '*', 'target-process': 'caller' }, 1),
      ];
      await during(faults, async () => {
        expect(await calls()).toBe('cut');
        expect(await curl(peer, host.address, 7000)).toBe(REFUSED);
        expect([await curl(peer, host.address), await curl(host, peer.address)]).toEqual([0, 0]);
      });
      expect(await cgroup()).toBe(home);
      expect(await calls()).toBe('ok');
    });

    it('loses outgoing packets in bursts, at the average asked, and the sender is never told', async () => {
      const [host, peer] = rig.hosts;
      const received = await udpSink(peer);
      const args = { percent: '30%', correlation: '80%', direction: 'out', protocol: 'udp', port: 9000 };
      await during([fault('network-loss', args)], () => sendDatagrams(host, peer.address, 3000));
      const serials = await received();
      const lost = 3000 - serials.length;
      const bursts = serials.filter((serial, index) => serial !== (serials[index - 1] ?? -1) + 1).length;
      expect(Math.abs(lost - 900)).toBeLessThan(340);
      // About 7 packets a burst, where independent loss gives 1.4.
      expect(lost / bursts).toBeGreaterThan(4);
    });

    it('spares the SSM Agent, its DNS, neighbour discovery and metadata under a total partition', async () => {
      const [host, peer] = rig.hosts;
      // The peer stands in for the metadata service, and for the second address proves that sparing is what lets it through.
      await peer.sh('ip addr add 169.254.169.254/32 dev eth0; ip addr add 169.254.169.77/32 dev eth0');
      await host.sh(`ip route add 169.254.169.0/24 via ${peer.address}`);
      await webServer(peer);
      await webServer(peer, 443);
      await during([fault('network-partition'), fault('dns-failure', { domains: '*' })], async () => {
        await host.sh('ip neigh flush all');
        const asSsm = `curl -sf -m 20 -o /dev/null ${rig.url}/agent && curl -sfg -m 20 http://[${peer.address6}]:443`;
        expect((await host.runScript(asSsm)).code).toBe(0);
        await eventually(async () => expect(await curl(host, '169.254.169.254')).toBe(0));
        expect(await curl(host, '169.254.169.77')).toBe(28);
        expect(await lookUp(host, 'stock.internal')).toBe('');
      });
    });

    it('answers one domain wrongly, passes others on, and frees a socket that stays open', async () => {
      const { host } = rig;
      const poll = `const socket = require('dgram').createSocket('udp4', (answer) =>
          require('fs').writeFileSync('/tmp/answer', answer.subarray(-4).join('.')));
        const query = Buffer.from('0001010000010000000000000573746f636b08696e7465726e616c0000010001', 'hex');
        setInterval(() => socket.send(query, 53, '10.99.0.2'), 100)`;
      const polled = (address) => eventually(async () => expect(await host.sh('cat /tmp/answer')).toBe(address));
      await during([fault('dns-failure', { domains: 'Stock.Internal.', address: '192.0.2.7' })], async () => {
        await host.background([nodeOn(host), '-e', poll]);
        await polled('192.0.2.7');
        expect(await host.sh('RES_OPTIONS=use-vc getent ahostsv4 STOCK.internal')).toMatch(/^192\.0\.2\.7 /);
        expect(await lookUp(host, 'orders.internal')).toBe('10.99.0.10');
      });
      await polled('10.99.0.11');
    });
  });
});
