import { shareFault } from './shaping/share-fault.ts';

export const networkDuplicate = shareFault({
  effect: 'duplicate',
  verb: 'duplicated',
  summary: 'Delivers a share of the packets twice.',
  disruption: 3,
  affected: ({ duplicates }) => duplicates,
});
