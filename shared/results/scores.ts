import type { Page } from '../api/routes.ts';
import { canHarm, catalogue, findFault } from '../faults/catalogue.ts';
import type { Uses } from '../ports/services.ts';
import type { RunView } from '../run/run.ts';
import { mapAtOnce } from '../store/batches.ts';
import { readPage } from '../store/page.ts';
import { update } from '../store/update.ts';
import { lastDeploymentBefore } from '../triggers/deployment-state.ts';
import { PASS_MARK } from '../verdict/measures.ts';

export interface ScorePoint {
  runId: string;
  template: string;
  at: number;
  verdict: 'passed' | 'failed';
  runScore: number;
  serviceScore: number;
  /** Set when the template did clearly worse than the time before. */
  regression?: { from: number; since: number; deployment: { id: string; application: string; at: number } | null };
}

interface Scoreboard {
  /** Oldest first. */
  trend: ScorePoint[];
  latest: Pick<ScorePoint, 'template' | 'at' | 'verdict' | 'runScore' | 'regression'>[];
  /** The latest judged use of each fault. */
  tried: Record<string, { at: number; verdict: 'passed' | 'failed' }>;
}

export interface ServiceScore extends Pick<Scoreboard, 'trend' | 'tried'> {
  app: string;
  score: number | null;
  /** Templates whose latest run was a regression. */
  regressions: ({ template: string; to: number } & NonNullable<ScorePoint['regression']>)[];
  neverTried: string[];
}

export const SCORED_FAULTS = catalogue.map(({ type }) => type).filter(canHarm);

const SCORES = 'scores';
const TREND_KEPT = 100;
export const COUNTS_FOR_MS = 90 * 86_400_000;
const REGRESSION_POINTS = 10;
const POINTS_PER_FAMILY = 10;

type Scored = Omit<ScorePoint, 'serviceScore' | 'regression'>;
type Deployment = NonNullable<ScorePoint['regression']>['deployment'];

/** Below the pass mark while any template fails. Otherwise 70 for one fault family passed, up to 100 for four. */
function getScoreLimit({ latest, tried }: Omit<Scoreboard, 'trend'>, now: number): number {
  if (latest.some(({ verdict }) => verdict === 'failed')) return PASS_MARK - 1;
  const families = Object.entries(tried)
    .filter(([type, { at, verdict }]) => canHarm(type) && verdict === 'passed' && now - at < COUNTS_FOR_MS)
    .map(([type]) => findFault(type)?.family);
  return PASS_MARK + POINTS_PER_FAMILY * Math.max(0, new Set(families).size - 1);
}

/**
 * A service's score is the mean of its templates' latest scores, up to `getScoreLimit`. A failure never raises it, and
 * a pass changes nothing while its template has an open finding.
 */
export function withRun(board: Scoreboard, run: Scored, deployment: Deployment, hasOpenFinding = false): Scoreboard {
  const before = board.latest.find(({ template }) => template === run.template);
  const previousScore = board.trend.at(-1)?.serviceScore;
  if (run.verdict === 'passed' && hasOpenFinding && previousScore !== undefined) {
    return { ...board, trend: [...board.trend, { ...run, serviceScore: previousScore }].slice(-TREND_KEPT) };
  }
  const nowFails = before?.verdict === 'passed' && run.verdict === 'failed';
  const worse = before && (nowFails || before.runScore - run.runScore >= REGRESSION_POINTS);
  const blamed = before && deployment && deployment.at > before.at ? deployment : null;
  const standing = run.verdict === 'failed' ? before?.regression : undefined;
  const regression = worse ? { from: before.runScore, since: before.at, deployment: blamed } : undefined;
  const latest = [
    ...board.latest.filter(({ template, at }) => template !== run.template && run.at - at < COUNTS_FOR_MS),
    {
      template: run.template,
      at: run.at,
      verdict: run.verdict,
      runScore: run.runScore,
      regression: regression ?? standing,
    },
  ];
  const mean = Math.round(latest.reduce((sum, { runScore }) => sum + runScore, 0) / latest.length);
  const limit = getScoreLimit({ latest, tried: board.tried }, run.at);
  const serviceScore = Math.min(mean, limit, run.verdict === 'failed' ? (previousScore ?? mean) : mean);
  return { ...board, latest, trend: [...board.trend, { ...run, serviceScore, regression }].slice(-TREND_KEPT) };
}

export async function recordScore(
  s: Uses<'policy'>,
  view: RunView,
  verdict: ScorePoint['verdict'],
  appsWithOpenFinding: string[],
): Promise<void> {
  const at = view.endedAt ?? s.clock.now();
  const run: Scored = { runId: view.id, template: view.template, at, verdict, runScore: view.measures?.score ?? 0 };
  const tried = view.steps.flatMap(({ index }) =>
    (view.plan?.steps[index]?.faults ?? []).map(({ type }) => [
      type,
      { at, verdict: index < view.step ? 'passed' : verdict },
    ]),
  );
  await mapAtOnce(view.apps, async (app) => {
    const deployment = (await lastDeploymentBefore(s, app, view.startedAt ?? at)) ?? null;
    await update<Scoreboard>(s, { partition: SCORES, sort: app }, (board = { trend: [], latest: [], tried: {} }) =>
      board.trend.some(({ runId }) => runId === view.id)
        ? undefined
        : withRun(
            { ...board, tried: { ...board.tried, ...Object.fromEntries(tried) } },
            run,
            deployment,
            appsWithOpenFinding.includes(app),
          ),
    );
  });
}

/** Every service that has a score or that the policy names. */
export async function listScores({ table, policy }: Uses<'policy'>, only?: string): Promise<ServiceScore[]> {
  const items = await table.query<Scoreboard>({ partition: SCORES, from: only, to: only });
  const boards = new Map(items.map(({ key, value }) => [key.sort, value]));
  const apps = only === undefined ? [...new Set([...boards.keys(), ...Object.keys(policy.apps)])].sort() : [only];
  return apps.map((app) => scoreOf(app, boards.get(app)));
}

/** The same services by name, a page at a time. */
export async function pageOfScores(
  s: Uses<'policy'>,
  paging: { limit: number; after?: string },
): Promise<Page<ServiceScore>> {
  const { items, next } = await readPage<Scoreboard>(s, { partition: SCORES, ...paging });
  const boards = new Map(items.map(({ key, value }) => [key.sort, value]));
  const named = Object.keys(s.policy.apps).filter(
    (app) => app > (paging.after ?? '') && (next === null || app <= next),
  );
  return { items: [...new Set([...boards.keys(), ...named])].sort().map((app) => scoreOf(app, boards.get(app))), next };
}

function scoreOf(app: string, board: Scoreboard | undefined): ServiceScore {
  const { trend = [], latest = [], tried = {} } = board ?? {};
  return {
    app,
    score: trend.at(-1)?.serviceScore ?? null,
    trend,
    tried,
    regressions: latest.flatMap(({ template, runScore, regression }) =>
      regression ? { template, to: runScore, ...regression } : [],
    ),
    neverTried: SCORED_FAULTS.filter((type) => !(type in tried)),
  };
}
