import { appendAudit } from '../audit/append.ts';
import { Denied } from '../governance/denied.ts';
import { confine } from '../governance/teams.ts';
import type { Uses } from '../ports/services.ts';
import type { Key } from '../ports/table.ts';
import { findRun } from '../run/records.ts';
import type { RunView } from '../run/run.ts';
import { mapAtOnce } from '../store/batches.ts';
import { afterPrefix } from '../store/keys.ts';
import { update } from '../store/update.ts';
import { describeExperiment } from './experiment.ts';
import { type Finding, findingOf, isClosedBy, joined } from './finding.ts';
import { rankFinding } from './ranking.ts';

export type Reporting = Uses<'outbox' | 'policy' | 'opsCenter'>;

const FINDINGS = 'findings';
const SEVERITY = { P0: 1, P1: 2, P2: 3 } as const;

function findingKey({ template, id }: Finding): Key {
  return { partition: FINDINGS, sort: `${template}#${id}` };
}

/** Open ones first, then by priority, then the latest. */
export async function listFindings({ table }: Uses, { app, all }: { app?: string; all?: boolean }): Promise<Finding[]> {
  const lastSeen = (finding: Finding): number => finding.evidence[0]?.at ?? 0;
  return (await table.query<Finding>({ partition: FINDINGS }))
    .map(({ value }) => value)
    .filter(({ state, apps }) => (all || state === 'open') && (app === undefined || apps.includes(app)))
    .sort(
      (a, b) => b.state.localeCompare(a.state) || a.priority.localeCompare(b.priority) || lastSeen(b) - lastSeen(a),
    );
}

/** Format 1 stored no experiment, so it is read from the latest run that showed the finding. */
async function addExperiment(s: Uses, finding: Finding): Promise<Finding> {
  const run = finding.experiment ? undefined : await findRun(s, finding.evidence[0]?.runId ?? 'none');
  return run ? { ...finding, experiment: describeExperiment(run.spec, run.step) } : finding;
}

export async function listTemplateFindings(s: Uses, template: string): Promise<Finding[]> {
  const prefix = `${template}#`;
  const items = await s.table.query<Finding>({ partition: FINDINGS, from: prefix, to: afterPrefix(prefix) });
  return mapAtOnce(items, ({ value }) => addExperiment(s, value));
}

/** `key` makes a repeated call harmless. */
function auditFinding(s: Uses, finding: Finding, change: string, key: string | number): Promise<void> {
  const { id, template, apps, priority, title, closed, evidence } = finding;
  const cause = closed?.dismissal ? { reason: closed.dismissal.reason } : { runId: (closed ?? evidence[0])?.runId };
  return appendAudit(s, {
    chain: `template:${template}`,
    key: `finding-${change}:${id}:${key}`,
    action: `finding-${change}`,
    actor: closed?.dismissal?.by ?? 'squall',
    template,
    apps,
    detail: { finding: id, priority, title, ...cause },
  });
}

export async function openFinding(s: Reporting, view: RunView): Promise<void> {
  const step = view.plan?.steps[view.step];
  if (!step) return;
  const seen = findingOf(view, step, view.endedAt ?? s.clock.now());
  const isSameWeakness = ({ apps, experiment }: Finding): boolean =>
    experiment?.faultDigest === seen.experiment?.faultDigest && apps.join() === seen.apps.join();
  const key = findingKey((await listTemplateFindings(s, view.template)).find(isSameWeakness) ?? seen);
  let before: Finding | undefined;
  const finding = await update<Finding>(s, key, (known) => {
    before = known;
    if (!known) return seen;
    return known.evidence.some(({ runId }) => runId === view.id) ? undefined : joined(known, seen);
  });
  if (finding?.state !== 'open') return;
  await rankFinding(s, key, finding, before);
  const isNew = finding.openedAt === seen.openedAt;
  if (isNew) await auditFinding(s, finding, 'opened', view.id);
  await s.outbox.publish(isNew ? 'Finding Opened' : 'Finding Repeated', { format: 1, ...finding });
  if (!s.policy.opsCenter || finding.opsItemId) return;
  const opsItemId = await s.opsCenter.open({
    key: finding.id,
    title: `${finding.priority}: ${finding.title}`,
    description: `${view.reason}\n\n${finding.recommendation}\n\nsquall runs report ${view.id}`,
    severity: SEVERITY[finding.priority],
  });
  await update<Finding>(s, key, (known) => known && { ...known, opsItemId });
}

/** Safe to repeat. */
async function announceClosure(s: Reporting, finding: Finding): Promise<void> {
  const { closed, opsItemId } = finding;
  await rankFinding(s, findingKey(finding), finding, { ...finding, state: 'open', closed: undefined });
  await auditFinding(s, finding, closed?.dismissal ? 'dismissed' : 'closed', closed?.at ?? 0);
  await s.outbox.publish('Finding Closed', { format: 1, ...finding });
  if (opsItemId && s.policy.opsCenter) await s.opsCenter.resolve(opsItemId);
}

export async function closeFindings(s: Reporting, view: RunView): Promise<void> {
  const closed = { runId: view.id, at: view.endedAt ?? s.clock.now() };
  for (const listed of await listTemplateFindings(s, view.template)) {
    const finding = await update<Finding>(s, findingKey(listed), (known) =>
      known?.state === 'open' && isClosedBy({ experiment: listed.experiment, ...known }, view)
        ? { ...known, state: 'closed', closed }
        : undefined,
    );
    if (finding?.closed?.runId === view.id) await announceClosure(s, finding);
  }
}

/** Closes a finding that its owner accepts. A later failure of the same experiment opens it again. */
export async function dismissFinding(s: Reporting, id: string, by: string, reason: string): Promise<Finding> {
  const listed = (await listFindings(s, { all: true })).find((finding) => finding.id === id);
  if (!listed) throw new Denied('not-found', 'no-finding', `There is no finding "${id}". See: squall findings --all`);
  confine(s.policy, by, listed.apps.length > 0 ? listed.apps : [undefined]);
  const closed = { at: s.clock.now(), dismissal: { by, reason } };
  const finding = await update<Finding>(s, findingKey(listed), (known) =>
    known?.state === 'open' ? { ...known, state: 'closed', closed } : undefined,
  );
  if (finding?.closed?.dismissal) await announceClosure(s, finding);
  return finding ?? listed;
}
