import { sparkline } from '../../shared/report/sparkline.ts';
import { counted, dateTime } from '../../shared/report/words.ts';
import type { Finding } from '../../shared/results/finding.ts';
import type { ServiceScore } from '../../shared/results/scores.ts';
import { someOf } from '../../shared/run/outcomes.ts';
import { formatImpact } from '../../shared/verdict/impact.ts';
import { style } from '../output.ts';
import { section, table } from '../table.ts';

const PAINT = { P0: style.red, P1: style.yellow, P2: style.cyan };

export function findingLines(finding: Finding, withEvidence: boolean): string[] {
  const { id, priority, title, template, occurrences, openedAt, closed, evidence } = finding;
  const rows = evidence.map(({ runId, at, targets, reason }) => [runId, dateTime(at), String(targets), reason]);
  return [
    `${style.bold(PAINT[priority](priority))}  ${style.bold(title)}  ${style.dim(id)}`,
    `    Seen ${counted(occurrences, 'time')} by ${template}; opened ${dateTime(openedAt)}.`,
    ...(closed?.runId ? [`    ${style.green('Closed')} ${dateTime(closed.at)} by run ${closed.runId}.`] : []),
    ...(closed?.dismissal
      ? [`    Dismissed ${dateTime(closed.at)} by ${closed.dismissal.by}: ${closed.dismissal.reason}`]
      : []),
    ...(evidence[0]?.impact ? [`    Impact: ${formatImpact(evidence[0].impact)}.`] : []),
    ...(withEvidence
      ? table(['run', 'time', 'targets', 'evidence'], rows, '    ')
      : [`    Latest: ${evidence[0]?.reason}`]),
    `    ${style.cyan('To mend:')} ${finding.recommendation}`,
  ];
}

function regressionLines({ app, regressions }: ServiceScore): string[] {
  return regressions.map(({ template, from, to, since, deployment }) => {
    const suspect = deployment
      ? `after deployment ${deployment.id} of ${deployment.application} at ${dateTime(deployment.at)}`
      : `since ${dateTime(since)}, with no deployment seen`;
    return `${style.red('Regression')} in ${app}: ${template} fell from ${from} to ${to} ${suspect}.`;
  });
}

export function scoreLines(services: ServiceScore[]): string[] {
  const rows = services.map(({ app, score, trend, neverTried }) => [
    app,
    score === null ? style.dim('none') : String(score),
    style.cyan(
      sparkline(
        trend.slice(-20).map(({ serviceScore }) => serviceScore),
        { top: 100 },
      ),
    ),
    someOf(neverTried),
  ]);
  return [...table(['service', 'score', 'trend', 'never tried'], rows), ...services.flatMap(regressionLines)];
}

export function detailLines({ trend, neverTried }: ServiceScore): string[] {
  const rows = trend.map(({ at, runId, template, verdict, runScore, serviceScore }) =>
    [dateTime(at), runId, template, verdict, runScore, serviceScore].map(String),
  );
  return [
    ...section('Scored runs', table(['time', 'run', 'template', 'verdict', 'run score', 'service score'], rows)),
    ...section('Never tried', neverTried),
  ];
}
