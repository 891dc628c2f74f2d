import { describe } from 'vitest';
import { faultSuite } from './support/fault-suite.ts';
import { canTestFaults } from './support/needs.ts';
import { idler, reaches, stateOf, webServer } from './support/observe.ts';
import { useRig } from './support/rig.ts';

const AWKWARD_NAME = `my "app" it's $(touch /tmp/ran); *`;

async function stressorTicks(host) {
  return Number(
    await host.sh(`cat /proc/[0-9]*/stat 2>/dev/null | awk '/stress-ng/ { t += $14 + $15 } END { print t + 0 }'`),
  );
}

describe.runIf(canTestFaults())('the first faults', () => {
  faultSuite(useRig(2), [
    {
      type: 'noop',
      args: {},
      observe: async (host) => (await host.sh('find /var/lib/squall/runs -name noop 2>/dev/null || true')) !== '',
      measured: /marker file is there/,
    },
    {
      name: 'process-pause, with spaces and quotes in the name',
      type: 'process-pause',
      args: { process: AWKWARD_NAME },
      arrange: (host) => idler(host, AWKWARD_NAME),
      observe: async (host, _, pid) => (await stateOf(host, pid)) === 'T',
      measured: /^1 process stopped$/,
    },
    {
      type: 'process-kill',
      args: { port: '8080', signal: 'sigterm' },
      arrange: (host) => webServer(host),
      observe: async (host, peer) => !(await reaches(peer, host)),
      restore: (host) => webServer(host),
      measured: /^1 process ended$/,
    },
    {
      type: 'cpu-stress',
      args: { cores: '1', load: '20%' },
      async observe(host) {
        const before = await stressorTicks(host);
        await host.sh('sleep 0.3');
        return (await stressorTicks(host)) > before;
      },
      measured: /^\d+% of 1 core/,
    },
    {
      type: 'network-loss',
      args: { percent: '100%' },
      arrange: (host) => webServer(host),
      observe: async (host, peer) => !(await reaches(peer, host)),
      measured: /^100% of packets dropped/,
    },
  ]);
});
