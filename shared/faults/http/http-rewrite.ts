import * as z from 'zod';
import { complain, count, matching } from '../../units/index.ts';
import { hostFault } from '../fault.ts';
import { body, headersToRemove, headersToSet, method, requestArgs } from './arguments.ts';
import { httpFamily, prepareHttpFault } from './prepare.ts';
import type { Changes } from './rule.ts';

const changeArgs = {
  status: count(200, 599).optional().describe("Replaces the response's status: 200 to 599."),
  body: body.optional().describe("Replaces the response's body. Up to 8192 characters, and may be empty."),
  'response-header': headersToSet.optional().describe('Sets headers of the response, each as `name: value`.'),
  'remove-response-header': headersToRemove.optional().describe('Removes headers of the response, by name.'),
  'request-method': method.optional().describe("Replaces the request's method."),
  'request-path': matching(/^\/\P{Cc}{0,1023}$/u, 'a path that starts with /, such as /orders/1?full=true')
    .optional()
    .describe("Replaces the request's path and query."),
  'request-body': body.optional().describe("Replaces the request's body. Up to 8192 characters, and may be empty."),
  'request-header': headersToSet.optional().describe('Sets headers of the request, each as `name: value`.'),
  'remove-request-header': headersToRemove.optional().describe('Removes headers of the request, by name.'),
};
const CHANGES = Object.keys(changeArgs) as (keyof typeof changeArgs)[];

const isGiven = (value: unknown): boolean => (Array.isArray(value) ? value.length > 0 : value !== undefined);
const ifAny = (changes: Changes): Changes | undefined => (Object.values(changes).some(isGiven) ? changes : undefined);

export const httpRewrite = hostFault({
  ...httpFamily,
  type: 'http-rewrite',
  summary: 'Changes HTTP requests on their way to the server, or its responses on their way back.',
  args: z.strictObject({ ...requestArgs, ...changeArgs }).superRefine((args, context) => {
    if (!CHANGES.some((name) => isGiven(args[name]))) {
      complain(context, 'nothing is rewritten', `Give at least one of: ${CHANGES.join(', ')}.`);
    } else if (args.body && (args.status === 204 || args.status === 304)) {
      complain(context, `a response with status ${args.status} has no body`, 'Remove it, or use another status.', [
        'body',
      ]);
    }
  }),
  // The server may store what a changed request tells it.
  disruption: 6,
  setup(host, args) {
    const request = ifAny({
      method: args['request-method'],
      target: args['request-path'],
      body: args['request-body'],
      headers: args['request-header'],
      removeHeaders: args['remove-request-header'],
    });
    const response = ifAny({
      status: args.status,
      body: args.body,
      headers: args['response-header'],
      removeHeaders: args['remove-response-header'],
    });
    const done = `rewritten (${CHANGES.filter((name) => isGiven(args[name])).join(', ')})`;
    return prepareHttpFault(host, args, { kind: 'rewrite', request, response }, done);
  },
});
