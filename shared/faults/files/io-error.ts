import * as z from 'zod';
import { choice } from '../../units/index.ts';
import { hostFault } from '../fault.ts';
import { requireMatcher } from '../process/match.ts';
import { ioArgs, prepareTampering } from './strace.ts';

const ERRNOS = {
  EPERM: 1,
  ENOENT: 2,
  EINTR: 4,
  EIO: 5,
  ENXIO: 6,
  EBADF: 9,
  EAGAIN: 11,
  ENOMEM: 12,
  EACCES: 13,
  EBUSY: 16,
  EEXIST: 17,
  ENODEV: 19,
  ENOTDIR: 20,
  EINVAL: 22,
  ENFILE: 23,
  EMFILE: 24,
  EFBIG: 27,
  ENOSPC: 28,
  EROFS: 30,
  ETIMEDOUT: 110,
  ESTALE: 116,
  EDQUOT: 122,
};
const BY_NUMBER = Object.fromEntries(Object.entries(ERRNOS).map(([name, number]) => [number, name]));

export const ioError = hostFault({
  type: 'io-error',
  family: 'files',
  summary:
    "Fails the matching processes' calls on a file or folder. strace also slows their other system calls a little.",
  args: z
    .strictObject({
      errno: choice(Object.keys(ERRNOS), BY_NUMBER)
        .default('EIO')
        .describe('The error, by name or number, such as ENOSPC or 28.'),
      ...ioArgs,
    })
    .superRefine(requireMatcher),
  disruption: 7,
  claims: ['tracing'],
  tools: ['strace', 'find'],
  setup: (host, args, durationMs) =>
    prepareTampering(host, args, durationMs, {
      action: `error=${args.errno}`,
      asked: `failed with ${args.errno}`,
      done: () => `failed with ${args.errno}`,
    }),
});
