import { describe, expect, it } from 'vitest';
import { Footprint } from '../../agent/footprint.ts';
import { Snapshot } from '../../agent/snapshot.ts';
import { canTestFaults } from './support/needs.ts';
import { idler } from './support/observe.ts';
import { useRig } from './support/rig.ts';

const DEVICES = 'for name in ours theirs; do ip link add $name up type bridge; done';
const SETTING = 'net.ipv4.tcp_fin_timeout';

describe.runIf(canTestFaults({ iptables: 'iptables' }))('the snapshot of what a fault touches', () => {
  const rig = useRig();

  /** What is reported after a fault that declares nothing has run these commands, and others have run theirs. */
  async function leftAfter(commands: string[], others: string, files: Record<string, string> = {}) {
    const snapshot = new Snapshot();
    const run = (argv: string[]) => rig.host.sh(argv.join(' '));
    const reread = async () => {
      for (const path of Object.keys(files)) files[path] = await rig.host.sh(`cat ${path}`);
    };
    const footprint = new Footprint(snapshot, run, (path) => files[path]);
    await reread();
    for (const command of commands) {
      await footprint.beforeCommand(command.split(' '));
      await rig.host.sh(command);
    }
    await rig.host.sh(others);
    await reread();
    return snapshot.differences();
  }

  it('names its firewall rules, qdiscs and routes, and none of the others', async () => {
    await rig.host.sh(`${DEVICES}; nft 'add table inet shared; add chain inet shared in'`);
    const changes = (device: string, number: number, name: string) => [
      `nft add table inet ${name}`,
      `nft add rule inet shared in tcp dport 80${number} drop`,
      `iptables -N ${name}`,
      `tc qdisc add dev ${device} ingress`,
      `ip route add blackhole 192.0.2.${number}/32`,
      `ip rule add priority 10${number} table 7`,
    ];
    const left = await leftAfter(changes('ours', 1, 'squall_one'), changes('theirs', 2, 'squall_two').join(';'));
    expect(left.filter((line) => !line.includes('ip filter'))).toEqual([
      'nftables still has: table inet shared: tcp dport 801 drop',
      'nftables still has: table inet squall_one',
      'iptables still has: :squall_one -',
      expect.stringMatching(/^qdiscs still has: qdisc ingress ffff: dev ours/),
      'routes still has: blackhole 192.0.2.1',
      expect.stringMatching(/^routes still has: 101:\sfrom all lookup 7/),
    ]);
  });

  it('misses a tuned qdisc that it pushed out, but not one that someone else replaced', async () => {
    await rig.host.sh(
      `${DEVICES}; for name in ours theirs; do tc qdisc add dev $name root handle 1: pfifo limit 7; done`,
    );
    const commands = ['ours', 'theirs'].flatMap((name) => [
      `tc qdisc replace dev ${name} root handle 5a: bfifo`,
      `tc qdisc del dev ${name} root`,
    ]);
    expect(await leftAfter(commands, 'tc qdisc add dev theirs root handle 2: pfifo')).toEqual([
      'qdiscs now lacks: qdisc pfifo 1: dev ours root limit 7p',
    ]);
  });

  it('names a sysctl or a limit that still has its value, and not one that has another', async () => {
    const pid = await idler(rig.host, 'victim');
    const files = { [`/proc/sys/${SETTING.replaceAll('.', '/')}`]: '', [`/proc/${pid}/limits`]: '' };
    const set = (value: number) => [`sysctl -w ${SETTING}=${value}`, `prlimit --pid ${pid} --nofile=${value}:`];
    expect(await leftAfter(set(41), 'true', files)).toEqual([
      'sysctl still has: net/ipv4/tcp_fin_timeout = 41',
      `limits of process ${pid} still has: Max open files = 41`,
    ]);
    expect(await leftAfter(set(42), set(43).join(';'), files)).toEqual([]);
  });
});
