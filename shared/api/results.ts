import * as z from 'zod';
import { dismissFinding, listFindings } from '../results/findings.ts';
import { rankedFindings } from '../results/ranking.ts';
import { COUNTS_FOR_MS, listScores, pageOfScores, type ServiceScore } from '../results/scores.ts';
import { type Handlers, handler, name, paging } from './handler.ts';
import type { ServiceSummary } from './routes.ts';

const MOST_A_PAGE = 100;
const TREND_SHOWN = 30;

function summarise({ app, score, regressions, trend, tried }: ServiceScore, now: number): ServiceSummary {
  const uses = Object.entries(tried).map(([type, use]) => [type, { ...use, stale: now - use.at >= COUNTS_FOR_MS }]);
  const scores = trend.slice(-TREND_SHOWN).map(({ serviceScore }) => serviceScore);
  return { app, score, regressions, trend: scores, tried: Object.fromEntries(uses) };
}

export const resultHandlers: Handlers<'findings' | 'dismissFinding' | 'scores' | 'listFindings' | 'listServices'> = {
  listFindings: handler(
    { ...paging, state: z.enum(['open', 'closed']).default('open') },
    (s, { limit = MOST_A_PAGE, ...rest }) => rankedFindings(s, { ...rest, limit: Math.min(limit, MOST_A_PAGE) }),
  ),

  listServices: handler(paging, async (s, { after, limit = MOST_A_PAGE }) => {
    const { items, next } = await pageOfScores(s, { after, limit: Math.min(limit, MOST_A_PAGE) });
    return { items: items.map((service) => summarise(service, s.clock.now())), next };
  }),

  findings: handler(
    { app: name.optional(), all: z.union([z.boolean(), z.stringbool()]).optional() },
    async (s, filter) => ({
      findings: await listFindings(s, filter),
    }),
  ),

  dismissFinding: handler({ id: name, reason: z.string().trim().min(1).max(1000) }, (s, { id, reason }, callerArn) =>
    dismissFinding(s, id, callerArn, reason),
  ),

  scores: handler({ app: name.optional() }, async (s, { app }) => ({ services: await listScores(s, app) })),
};
