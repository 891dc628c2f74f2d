import type { Uses } from '../ports/services.ts';
import type { Key } from '../ports/table.ts';
import type { Outcome, Trigger } from '../run/run.ts';
import { update } from '../store/update.ts';

export const SUPERSEDED: Outcome = {
  verdict: 'refused',
  code: 'superseded',
  reason: 'A newer deployment replaced the one that this run was waiting for',
};

/** Events are timed to the second. Among those of one second the last to arrive wins, and a duplicate changes nothing. */
interface LatestRelease {
  format: 1;
  at: number;
  keys: string[];
}

function releaseKey(templateId: string): Key {
  return { partition: `template#${templateId}`, sort: 'latest-release' };
}

/** Gives the key of the newest successful deployment that has triggered the template, which may be this one. */
export async function noteRelease(s: Uses, templateId: string, { key, at }: Trigger): Promise<string | undefined> {
  const latest = await update<LatestRelease>(s, releaseKey(templateId), (stored) => {
    if (!stored || at > stored.at) return { format: 1, at, keys: [key] };
    return at === stored.at && !stored.keys.includes(key) ? { ...stored, keys: [...stored.keys, key] } : undefined;
  });
  return latest?.keys.at(-1);
}

export async function isSuperseded({ table }: Uses, templateId: string, trigger: Trigger): Promise<boolean> {
  if (trigger.kind !== 'deploy') return false;
  const latest = await table.get<LatestRelease>(releaseKey(templateId));
  return latest !== undefined && latest.value.keys.at(-1) !== trigger.key;
}
