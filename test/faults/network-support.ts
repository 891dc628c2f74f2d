import { expect } from 'vitest';
import { nodeOn } from '../agent/support/observe.ts';
import { eventually } from '../agent/support/rig.ts';
import type { TestHost } from '../support/hosts.ts';

export const NETWORK_TOOLS = { ping: 'iputils-ping', iptables: 'iptables', conntrack: 'conntrack' };

/** Hides nft until the host reboots, and makes iptables the kind that old hosts have. */
export async function onlyIptables(host: TestHost) {
  await host.sh(`
    mount --bind /dev/null "$(command -v nft)"
    mount -t tmpfs legacy /usr/local/sbin
    for tool in iptables ip6tables; do for end in '' -save -restore; do
      ln -s /usr/sbin/xtables-legacy-multi /usr/local/sbin/$tool$end
    done; done`);
}

export function iptablesRules(host: TestHost) {
  return host.sh('for table in filter nat; do iptables -t $table -S; ip6tables -t $table -S; done');
}

/** curl's exit code: 0 for an answer, 7 when refused, 28 when it hangs. */
export async function curl(from: TestHost, address: string, port = 8080) {
  const target = address.includes(':') ? `[${address}]` : address;
  return (await from.exec(['curl', '-sfg', '-m', '1', `http://${target}:${port}/`])).code;
}

/** Empty when the name does not resolve. */
export async function lookUp(host: TestHost, name: string) {
  return (await host.exec(['getent', 'ahostsv4', name])).stdout.split(' ')[0];
}

/** Notes the text of each datagram, and gives a way to read them. */
export async function udpSink(host: TestHost, port = 9000) {
  const code = `require('dgram').createSocket({ type: 'udp6', recvBufferSize: 4e6 })
    .on('message', (text) => require('fs').appendFileSync('/tmp/received', text + ' ')).bind(${port})`;
  await host.sh(': >/tmp/received');
  await host.background([nodeOn(host), '-e', code]);
  await eventually(() => host.sh(`ss -Hlun | grep :${port}`));
  return async () => (await host.sh('cat /tmp/received')).split(' ').filter(Boolean).map(Number);
}

/** Sends numbered datagrams, and fails if the sender is told of any trouble. */
export async function sendDatagrams(from: TestHost, address: string, count: number, port = 9000) {
  const send = `set -e; exec 3>/dev/udp/${address}/${port}
    for ((n = 0; n < ${count}; n++)); do printf $n >&3; ((n % 25)) || sleep 0.02; done`;
  expect(await from.exec(['bash', '--norc', '-c', send])).toMatchObject({ code: 0, stderr: '' });
}
