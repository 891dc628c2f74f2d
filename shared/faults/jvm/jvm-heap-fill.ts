import * as z from 'zod';
import { complain, formatSize, percentBetween, sizeBetween } from '../../units/index.ts';
import { hostFault } from '../fault.ts';
import { matchArgs, requireMatcher } from '../process/match.ts';
import { requireJvms } from './find.ts';
import { prepareInJvms } from './prepare.ts';

/** Of the host's free memory, what the heaps may grow by. The kernel would otherwise kill the JVM or a neighbour. */
const USABLE_SHARE = 0.9;

export const jvmHeapFill = hostFault({
  type: 'jvm-heap-fill',
  family: 'jvm',
  summary: "Fills a running JVM's heap with live objects, then releases them and checks that the heap returns.",
  args: z
    .strictObject({
      ...matchArgs,
      percent: percentBetween(1, 100)
        .optional()
        .describe(
          'Fill until this share of the largest heap is in use, 1% to 100%. Near 100% the JVM runs out of memory.',
        ),
      size: sizeBetween(2 ** 20, 2 ** 40)
        .optional()
        .describe('In place of "percent", how much to add to the heap, 1MiB to 1TiB.'),
    })
    .superRefine((args, context) => {
      requireMatcher(args, context);
      if ((args.percent === undefined) === (args.size === undefined)) {
        complain(context, 'exactly one amount is needed', 'Give "percent" or "size".');
      }
    }),
  disruption: 8,
  claims: ['jvm-heap'],
  tools: [],
  async setup(host, { percent, size, ...match }, durationMs) {
    const { availableBytes, allowedBytes = availableBytes } = host.memory();
    const roomBytes = (Math.min(availableBytes, allowedBytes) * USABLE_SHARE) / requireJvms(host, match).length;
    return prepareInJvms(host, match, durationMs, {
      asked: size === undefined ? `${percent}% of the heap in use` : `${formatSize(size)} held`,
      settings: { action: 'heap', percent, bytes: size, roomBytes },
      requiresGc: true,
      measure: ({ held = 0, used = 0, most = 1 }) => ({
        proven: held > 0 && used >= held,
        measured: `${Math.round((100 * used) / most)}% of the heap in use (${formatSize(used)} of ${formatSize(most)}), ${formatSize(held)} held`,
      }),
      left: ({ used = 0, before = 0 }) =>
        `the heap has not returned: ${formatSize(used)} in use, ${formatSize(before)} before. It may need a restart`,
    });
  },
});
