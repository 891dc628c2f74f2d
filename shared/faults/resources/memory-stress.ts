import * as z from 'zod';
import { formatSize, percentBetween, sizeBetween } from '../../units/index.ts';
import { hostFault, Refusal } from '../fault.ts';
import type { Child } from '../host.ts';
import {
  defaultMemoryHeadroom,
  getAmountExposure,
  MIB,
  percentUsed,
  requireOneAmount,
  type Share,
  shareOf,
  TIB,
} from './amount.ts';
import { lastWords, startStressNg, sumProcField } from './stressor.ts';

const HOLD_STILL = {
  vm: 1,
  'vm-keep': true,
  'vm-populate': true,
  'vm-method': 'write64',
  'vm-hang': 0,
  // Otherwise stress-ng gives the kernel random advice, some of which frees the pages.
  'vm-madvise': 'normal',
  'no-madvise': true,
  // Otherwise it replaces a killed worker, and the host runs out of memory again and again.
  oomable: true,
} as const;

export const memoryStress = hostFault({
  type: 'memory-stress',
  family: 'resources',
  summary: 'Takes memory with stress-ng and holds it. If memory runs out, the stressor is killed first.',
  args: z
    .strictObject({
      size: sizeBetween(MIB, 32 * TIB)
        .optional()
        .describe('How much memory to take, from 1MiB to 32TiB.'),
      percent: percentBetween(1, 100)
        .optional()
        .describe('In place of "size": take memory until this share is in use, of the host or of its cgroup limit.'),
      headroom: sizeBetween(32 * MIB, TIB)
        .optional()
        .describe('Memory to leave available, at least 32MiB. By default 5% of all, between 64MiB and 1GiB.'),
    })
    .superRefine(requireOneAmount),
  disruption: 6,
  claims: ['memory'],
  tools: ['stress-ng'],
  async setup(host, args, durationMs) {
    if (args.percent !== undefined && host.container?.hasMemoryLimit === false) {
      const reason = 'This container has no memory limit, so "percent" would fill its whole node. Give "size".';
      throw new Refusal('unsupported', reason);
    }
    const plan = (): Share => {
      const memory = host.memory();
      return shareOf('Memory', memory, args, args.headroom ?? defaultMemoryHeadroom(memory));
    };
    let share = plan();
    let stressor: Child;
    let mostBytes = 0;
    let last = { proven: false, measured: 'no memory held yet' };
    return {
      asked: args.size ? `${formatSize(args.size)} resident` : `memory ${args.percent}% full`,
      async inject() {
        share = plan();
        stressor = await startStressNg(host, durationMs, { ...HOLD_STILL, 'vm-bytes': share.bytes });
      },
      async verify() {
        const ended = lastWords('stress-ng', stressor);
        const bytes = ended ? 0 : sumProcField(host, stressor.members(), 'status', 'RssAnon') * 1024;
        if (bytes > 0 && bytes >= mostBytes) {
          mostBytes = bytes;
          const measured = `${formatSize(bytes)} resident, memory ${percentUsed(host.memory())}% full${share.shortfall}`;
          last = { proven: bytes >= 0.9 * share.bytes, measured };
        }
        const vanished = ended && `${ended} before its time, as it does when memory runs out`;
        return { ...last, exposure: getAmountExposure(share, mostBytes), vanished };
      },
      classifyProbe: () => 'through',
    };
  },
});
