import type { Uses } from '../ports/services.ts';
import type { RunView } from '../run/run.ts';
import { update } from '../store/update.ts';
import { noteAlarmRun } from '../triggers/alarm-runs.ts';
import { recordSelfCheck, selfCheckProblems } from '../triggers/self-check-result.ts';
import { countSkips } from './skips.ts';
import { type StoredTemplate, templateKey } from './stored-template.ts';

/** Finding a weakness is a clean end too, so long as the checks could see and the system came back. Observing never passes. */
function endedCleanly({ verdict, code, cleanup }: RunView): boolean {
  const held = verdict === 'passed' || code === 'observed';
  return cleanup === 'confirmed' && (held || (verdict === 'failed' && code !== 'not-recovered'));
}

async function noteCleanRun(s: Uses, view: RunView, version: number): Promise<void> {
  await update<StoredTemplate>(s, templateKey(view.template), (stored) => {
    if (!stored || stored.cleanRun || version < stored.authored.version) return undefined;
    return { ...stored, cleanRun: { id: view.id, at: view.endedAt ?? s.clock.now() } };
  });
}

/** Called once a run or a skip has its verdict. Safe to repeat. */
export async function afterRun(s: Uses<'outbox' | 'gauges' | 'commands'>, view: RunView): Promise<void> {
  const { trigger, templateVersion } = view;
  if (trigger.kind === 'self-check') {
    const problems = selfCheckProblems(view, await s.commands.currentRelease());
    return recordSelfCheck(s, {
      at: trigger.at,
      runId: view.id,
      hostId: view.spec.targets[0]?.ids?.[0] ?? null,
      problems,
    });
  }
  if (templateVersion === null) return;
  if (trigger.kind === 'alarm' && view.steps.length > 0) await noteAlarmRun(s, view);
  if (trigger.kind !== 'manual') await countSkips(s, view);
  else if (endedCleanly(view)) await noteCleanRun(s, view, templateVersion);
}
