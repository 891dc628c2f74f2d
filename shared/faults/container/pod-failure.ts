import * as z from 'zod';
import { getTargetExposure, markPending } from '../exposure.ts';
import { hostFault } from '../fault.ts';
import { networkPartition } from '../network/network-partition.ts';
import { processPause } from '../process/process-pause.ts';

export const podFailure = hostFault({
  type: 'pod-failure',
  family: 'container',
  summary:
    'Makes the pod unavailable: its processes are frozen and its connections refused, even if its containers restart.',
  args: z.strictObject({}),
  disruption: 8,
  claims: ['container', 'whole-network', ...networkPartition.claims],
  tools: networkPartition.tools,
  only: 'container',
  async setup(host, _, durationMs) {
    // A liveness probe soon replaces a frozen container, but the pod's network namespace stays.
    const cut = await networkPartition.setup(host, networkPartition.args.parse({ mode: 'reset' }), durationMs);
    const wholePod = { ...host, processes: () => host.container?.podProcesses() ?? [] };
    const freeze = await processPause.setup(wholePod, {}, durationMs);
    return {
      asked: `${freeze.asked} and every connection refused`,
      async inject() {
        await cut.inject();
        await freeze.inject();
      },
      async verify() {
        const [network, processes] = await Promise.all([cut.verify(), freeze.verify()]);
        const measured = `${processes.measured}; ${network.measured}`;
        return {
          proven: processes.proven,
          measured,
          exposure: markPending(getTargetExposure(processes.proven)),
          processes: processes.processes,
          vanished: network.vanished,
        };
      },
      classifyProbe: () => 'through',
      stillDown: async () => (host.container?.init() ? undefined : 'the container is not running'),
    };
  },
});
