import middy from '@middy/core';
import type { Context } from 'aws-lambda';
import type { Log } from '../../shared/ports/clock.ts';

export type Handler<Event, Result> = (event: Event, context: Context) => Promise<Result>;

export function lambdaHandler<Event, Result>(log: Log, handle: Handler<Event, Result>): Handler<Event, Result> {
  // Giving up early would report a failure, and so start a retry, while the work still ran.
  return middy<Event, Result>({ timeoutEarlyInMillis: 0 })
    .onError(({ error, context }) => log.error('The invocation failed', { error, requestId: context.awsRequestId }))
    .handler((event, context) => handle(event, context));
}
