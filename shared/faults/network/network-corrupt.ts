import { shareFault } from './shaping/share-fault.ts';

export const networkCorrupt = shareFault({
  effect: 'corrupt',
  verb: 'corrupted',
  summary: 'Flips one bit in a share of the packets, which then fail their checksum.',
  disruption: 6,
  affected: ({ sent, arrived }) => sent - arrived,
});
