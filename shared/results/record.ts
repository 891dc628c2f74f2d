import type { RunView } from '../run/run.ts';
import { closeFindings, listTemplateFindings, openFinding, type Reporting } from './findings.ts';
import { recordScore, SCORED_FAULTS } from './scores.ts';

/** Only a run that passed or failed says anything about its service. Safe to repeat. */
export async function recordResults(s: Reporting, view: RunView): Promise<void> {
  const { verdict } = view;
  if (verdict !== 'passed' && verdict !== 'failed') return;
  await (verdict === 'failed' ? openFinding(s, view) : closeFindings(s, view));
  if (!view.faults.some((type) => SCORED_FAULTS.includes(type))) return;
  const openFindings = (await listTemplateFindings(s, view.template)).filter(({ state }) => state === 'open');
  await recordScore(
    s,
    view,
    verdict,
    openFindings.flatMap(({ apps }) => apps),
  );
}
