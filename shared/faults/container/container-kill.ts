import * as z from 'zod';
import { getTargetExposure, markPending } from '../exposure.ts';
import { hostFault, Refusal } from '../fault.ts';
import { listProgramNames } from '../process/match.ts';

export const containerKill = hostFault({
  type: 'container-kill',
  family: 'container',
  summary: 'Kills the container once, with SIGKILL. The run fails unless its runtime starts it again.',
  args: z.strictObject({}),
  disruption: 8,
  defaultDurationMs: 10_000,
  claims: ['container'],
  tools: [],
  only: 'container',
  async setup(host) {
    const init = host.container?.init();
    if (!init) throw new Refusal('no-match', 'The container is not running.');
    const processes = listProgramNames(host.processes());
    let killed = false;
    return {
      asked: 'the container killed',
      async inject() {
        killed = host.signal(init, 'SIGKILL');
      },
      async verify() {
        const proven = killed && !host.status(init);
        const exposure = markPending(getTargetExposure(proven), killed ? 1 : 0);
        return {
          proven,
          exposure,
          processes,
          measured: proven ? 'the container ended' : 'the container was not ended',
        };
      },
      classifyProbe: () => 'through',
      stillDown: async () => (host.container?.init() ? undefined : 'the container is not running again'),
    };
  },
});
