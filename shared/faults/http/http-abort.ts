import * as z from 'zod';
import { choice } from '../../units/index.ts';
import { hostFault } from '../fault.ts';
import { requestArgs } from './arguments.ts';
import { httpFamily, prepareHttpFault } from './prepare.ts';

export const httpAbort = hostFault({
  ...httpFamily,
  type: 'http-abort',
  summary: 'Resets the connection of HTTP requests, before or after the server has handled them.',
  args: z.strictObject({
    ...requestArgs,
    at: choice(['request', 'response'])
      .prefault('request')
      .describe(
        'With `request` the server never sees it. With `response` the server does the work and its answer is lost, which tests whether a retry is safe.',
      ),
  }),
  disruption: 5,
  setup: (host, args) => prepareHttpFault(host, args, { kind: 'abort', at: args.at }, `reset at the ${args.at}`),
});
