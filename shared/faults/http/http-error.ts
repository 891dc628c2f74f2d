import * as z from 'zod';
import { count } from '../../units/index.ts';
import { hostFault } from '../fault.ts';
import { body, headersToSet, requestArgs } from './arguments.ts';
import { httpFamily, prepareHttpFault } from './prepare.ts';

export const httpError = hostFault({
  ...httpFamily,
  type: 'http-error',
  summary: 'Answers HTTP requests with an error, so that the server never sees them.',
  args: z.strictObject({
    ...requestArgs,
    status: count(400, 599).prefault(503).describe('The status of the answer: 400 to 599.'),
    body: body.optional().describe('The body of the answer, up to 8192 characters. Empty by default.'),
    'response-header': headersToSet
      .optional()
      .describe('Headers of the answer, each as `name: value`, such as `retry-after: 5`.'),
  }),
  disruption: 5,
  setup(host, args) {
    const { status, body = '', 'response-header': headers = [] } = args;
    return prepareHttpFault(host, args, { kind: 'answer', status, headers, body }, `answered with ${status}`);
  },
});
