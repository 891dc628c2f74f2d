import { Denied } from '../governance/denied.ts';
import { auditHandlers } from './audit.ts';
import { fleetHandlers } from './fleet.ts';
import type { ApiServices, Handlers } from './handler.ts';
import { healthHandlers } from './health.ts';
import { recordingHandlers } from './recordings.ts';
import { resultHandlers } from './results.ts';
import type { ApiError, RouteName } from './routes.ts';
import { runHandlers } from './runs.ts';
import { scheduleHandlers } from './schedule.ts';
import { templateHandlers } from './templates.ts';

export interface ApiRequest {
  route: RouteName;
  input: unknown;
  /** The identity that API Gateway verified. IAM has already decided that it may call the route. */
  callerArn: string | undefined;
}

const handlers: Handlers<RouteName> = {
  ...templateHandlers,
  ...runHandlers,
  ...fleetHandlers,
  ...auditHandlers,
  ...resultHandlers,
  ...recordingHandlers,
  ...scheduleHandlers,
  ...healthHandlers,
};

const statuses = { invalid: 400, forbidden: 403, 'not-found': 404, conflict: 409 };

/** Never throws. */
export async function handleApi(
  s: ApiServices,
  { route, input, callerArn }: ApiRequest,
): Promise<{ status: number; body: object }> {
  try {
    if (!callerArn) throw new Denied('forbidden', 'unauthenticated', 'The request was not signed with AWS credentials');
    return { status: 200, body: await handlers[route](s, input, callerArn) };
  } catch (error) {
    if (error instanceof Denied) {
      const { code, message, problems } = error;
      return { status: statuses[error.kind], body: { code, message, problems } satisfies ApiError };
    }
    s.log.error('A request failed', { route, callerArn, error: error instanceof Error ? error.stack : String(error) });
    const message = `Squall could not finish the request, which is safe to repeat: ${String(error)}`;
    return { status: 500, body: { code: 'internal', message } satisfies ApiError };
  }
}
