import { describe } from 'vitest';
import { faultSuite } from '../agent/support/fault-suite.ts';
import { canTestFaults } from '../agent/support/needs.ts';
import { nodeOn, webServer } from '../agent/support/observe.ts';
import { useRig, eventually as waitUntil } from '../agent/support/rig.ts';
import { curl, NETWORK_TOOLS } from './network-support.ts';

describe.runIf(canTestFaults(NETWORK_TOOLS))('network faults that need no netem', () => {
  faultSuite(useRig(2), [
    {
      name: 'network-loss, outgoing over IPv6',
      type: 'network-loss',
      args: { percent: '100%', direction: 'out', peers: 'fd99::/64' },
      arrange: (_, peer) => webServer(peer),
      observe: async (host, peer) => (await curl(host, peer.address6)) === 28,
      measured: /^100% of packets dropped/,
    },
    {
      name: 'network-partition, dropping',
      type: 'network-partition',
      args: {},
      arrange: (_, peer) => webServer(peer),
      observe: async (host, peer) => (await curl(host, peer.address)) === 28,
      measured: /^100% of packets dropped/,
    },
    {
      name: 'network-partition, resetting',
      type: 'network-partition',
      args: { mode: 'reset', port: '8000-8100' },
      arrange: (host) => webServer(host),
      observe: async (host, peer) => (await curl(peer, host.address)) === 7,
      measured: /^100% of packets refused/,
    },
    {
      type: 'dns-failure',
      args: { domains: 'stock.*' },
      // Only the queries of a service count as exposure.
      async arrange(host) {
        const code = `require('http').createServer((_, response) =>
          require('dns').lookup('stock.internal', (error) => response.end(error ? 'failed' : 'resolved'))).listen(8080)`;
        await host.background([nodeOn(host), '-e', code]);
        await waitUntil(() => host.sh('curl -sf 127.0.0.1:8080'));
      },
      observe: async (host) => (await host.sh('curl -s 127.0.0.1:8080')) === 'failed',
      measured: /^\d+ quer\w+ failed with servfail/,
    },
  ]);
});
