import { stackRequest } from '../events/stack-request.ts';
import { changeCalendars } from '../shared/aws/calendars.ts';
import { answerCloudFormation } from '../shared/aws/custom-resource.ts';
import { ssmOpsCenter } from '../shared/aws/ops-center.ts';
import { housekeeping } from '../shared/governance/housekeeping.ts';
import { errorText } from '../shared/run/attempt.ts';
import { sweep } from '../shared/run/sweep.ts';
import type { ServicesOf } from '../shared/stack/functions.ts';
import { objectionTo } from '../shared/stack/lifecycle.ts';
import { lambdaHandler } from './wiring/handler.ts';
import { gauges, schedules, vault } from './wiring/services.ts';
import { setting } from './wiring/settings.ts';
import { settling } from './wiring/settling.ts';

const services: ServicesOf<'sweeper'> = {
  ...settling(),
  gauges: gauges(),
  opsCenter: ssmOpsCenter(),
  schedules: schedules(),
  vault: vault(),
  calendars: changeCalendars(),
};

/** For the last sweep, the seal and the answer. */
const ANSWER_MARGIN_MS = 90_000;

export const handler = lambdaHandler(services.log, async (event: unknown, context) => {
  const region = setting('AWS_REGION');
  const request = stackRequest.safeParse(event).data;
  if (request) {
    const until = services.clock.now() + context.getRemainingTimeInMillis() - ANSWER_MARGIN_MS;
    const objection = await objectionTo(services, request, { region, until }).catch(
      (error) => `Squall could not make sure that no fault is left: ${errorText(error)}`,
    );
    return answerCloudFormation(request, objection);
  }
  // Faults come first, but one run that cannot be swept must not keep the audit from being sealed.
  try {
    await sweep(services);
  } finally {
    await housekeeping(services, region);
  }
});
