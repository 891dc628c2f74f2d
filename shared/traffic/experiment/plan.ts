import type { Uses } from '../../ports/services.ts';
import { refused } from '../../run/outcomes.ts';
import type { Outcome } from '../../run/run.ts';
import { OPT_IN_TAG } from '../../targets/rules.ts';
import type { Target } from '../../targets/target.ts';
import type { Template } from '../../template/template.ts';
import { findRecording, nameConflict, type StoredRecording } from '../stored/catalogue.ts';
import { isGenerated } from './protocol.ts';
import { recordingsAmong } from './recording-step.ts';

export interface PlannedReplay {
  host: Target;
  /** Absent for generated traffic. */
  recording?: StoredRecording;
}

/** What the template replays and from where, or why it can neither replay nor record. */
export async function planTraffic(
  s: Uses<'leases'>,
  spec: Template,
  apps: string[],
  chooseHost: () => Promise<Target | undefined>,
): Promise<PlannedReplay | Outcome | undefined> {
  for (const { name } of recordingsAmong(spec.steps.flat())) {
    const conflict = await nameConflict(s, name, apps);
    if (conflict) return refused('name-taken', conflict);
  }
  const { traffic } = spec;
  if (!traffic) return undefined;
  const name = isGenerated(traffic) ? undefined : traffic.recording;
  const [recording, host] = await Promise.all([name ? findRecording(s, name) : undefined, chooseHost()]);
  if (name && !recording) {
    return refused('no-recording', `There is no recording ${name}, or it has expired. See: squall recordings list`);
  }
  if (host) return { host, recording };
  const wanted = `an untouched host to be sent from, online and tagged ${OPT_IN_TAG}=inject`;
  return refused('no-replay-host', `The traffic needs ${wanted}, and there is none`);
}
