import { refusalFor } from '../governance/blockers.ts';
import { blockersOf, type CurrentTemplate, underCurrentPolicy } from '../governance/current.ts';
import type { IndexEntry } from '../governance/indexes.ts';
import { readTemplate } from '../governance/stored-template.ts';
import type { Uses } from '../ports/services.ts';
import type { Outcome, RunRequest } from '../run/run.ts';
import { recordSkip, startRun } from '../run/start.ts';
import { mapAtOnce } from '../store/batches.ts';
import { formatDuration } from '../units/duration.ts';

export type Launching = Uses<'policy' | 'executions'>;
type Occasion = Omit<RunRequest, 'spec' | 'templateVersion'>;

function hindrance(s: Uses<'policy'>, template: CurrentTemplate, { startAt, startBy }: Occasion): Outcome | undefined {
  const [blocker] = blockersOf(s, template);
  if (blocker) return refusalFor(blocker);
  const now = s.clock.now();
  if (now <= startBy) return undefined;
  const reason = `The trigger arrived ${formatDuration(now - startAt)} late; the deadline is ${formatDuration(startBy - startAt)}`;
  return { verdict: 'refused', code: 'too-late', reason };
}

export async function skip(s: Launching, template: CurrentTemplate, occasion: Occasion, why: Outcome): Promise<void> {
  await recordSkip(s, { spec: template.spec, templateVersion: template.version, ...occasion }, why);
}

/**
 * Starts an unattended run, or records why not. Either happens once for a trigger, however often it is delivered.
 * `objection` is asked only when nothing else is in the way.
 */
export async function launch(
  s: Launching,
  template: CurrentTemplate,
  occasion: Occasion,
  objection?: () => Promise<Outcome | undefined>,
): Promise<void> {
  const why = hindrance(s, template, occasion) ?? (await objection?.());
  if (why) return skip(s, template, occasion, why);
  await startRun(s, { spec: template.spec, templateVersion: template.version, ...occasion });
}

/** Serves every template of an index. One that fails holds up no other, and the message is then delivered again. */
export async function forEachIndexed(
  s: Uses<'policy'>,
  partition: string,
  serve: (template: CurrentTemplate) => Promise<void>,
): Promise<void> {
  const current = underCurrentPolicy(s);
  await mapAtOnce(await s.table.query<IndexEntry>({ partition }), async ({ value }) => {
    const stored = await readTemplate(s, value.templateId);
    if (stored) await serve(await current(stored));
  });
}
