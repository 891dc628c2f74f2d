import { blockersOf, type CurrentTemplate, underCurrentPolicy } from '../governance/current.ts';
import { dueTemplates } from '../governance/due.ts';
import { slotsAhead } from '../schedule/slots.ts';
import { DAY } from '../units/duration.ts';
import { type ApiServices, type Handlers, handler, paging } from './handler.ts';
import type { Upcoming } from './routes.ts';

const TEMPLATES_A_PAGE = 50;
/** Three a day. A template that runs more often is shown as far as these reach. */
const MOST_SLOTS = 21;

function upcoming(s: ApiServices, template: CurrentTemplate, to: number): Upcoming {
  const { id, spec, scheduledAt, expiresAt } = template;
  const from = Math.max(s.clock.now(), scheduledAt + 1);
  const slots = slotsAhead(
    { ...spec, expiresAt },
    { from, to, startAt: scheduledAt, count: MOST_SLOTS + 1, blackouts: s.policy.blackouts },
  );
  const blockers = blockersOf(s, template);
  return { id, name: spec.name, blockers, slots: slots.slice(0, MOST_SLOTS), more: slots.length > MOST_SLOTS };
}

export const scheduleHandlers: Handlers<'upcoming'> = {
  upcoming: handler({ after: paging.after }, async (s, { after }) => {
    const to = s.clock.now() + 7 * DAY;
    const page = await dueTemplates(s, { to, after, limit: TEMPLATES_A_PAGE });
    const templates = await Promise.all(page.items.map(underCurrentPolicy(s)));
    const items = templates.map((template) => upcoming(s, template, to)).filter(({ slots }) => slots.length > 0);
    return { ...page, items };
  }),
};
