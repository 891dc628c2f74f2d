import * as z from 'zod';
import { appendAudit } from '../audit/append.ts';
import { Denied } from '../governance/denied.ts';
import { confine } from '../governance/teams.ts';
import { recordingName, retention } from '../traffic/options.ts';
import {
  deleteRecording,
  findRecording,
  listRecordings,
  nameConflict,
  openStoredRecording,
  partKeys,
  type StoredRecording,
  sealRecording,
  signPartUploads,
} from '../traffic/stored/catalogue.ts';
import { sourceOfPart } from '../traffic/stored/parts.ts';
import { type ApiServices, type Handlers, handler, name, paging } from './handler.ts';

const LINKS_PER_PAGE = 1000;
const named = { name: recordingName, id: name.optional() };

function confineToApps(s: ApiServices, by: string, apps: string[]): void {
  confine(s.policy, by, apps.length > 0 ? apps : [undefined]);
}

async function reach(s: ApiServices, input: { name: string; id?: string }, by: string): Promise<StoredRecording> {
  const recording = await findRecording(s, input.name, input.id);
  if (!recording) {
    const which = input.id ? `with the id ${input.id}` : 'that is finished and has entries';
    const message = `There is no recording ${input.name} ${which}. To see them: squall recordings list`;
    throw new Denied('not-found', 'no-such-recording', message);
  }
  confineToApps(s, by, recording.apps);
  return recording;
}

function audit(s: ApiServices, what: string, { id, name, apps }: StoredRecording, actor: string): Promise<void> {
  const action = `recording-${what}`;
  const key = `${action}:${id}:${s.clock.now()}:${actor}`;
  return appendAudit(s, { chain: 'system', key, action, actor, apps, detail: { name, id } });
}

export const recordingHandlers: Handlers<
  'listRecordings' | 'getRecording' | 'beginUpload' | 'endUpload' | 'deleteRecording'
> = {
  listRecordings: handler({ ...paging, name: recordingName.optional() }, async (s, { name, limit = 100, after }) => {
    const all = await listRecordings(s, name);
    const from = all.findIndex(({ id }) => id === after) + 1;
    const items = all.slice(from, from + limit);
    return { items, next: from + limit < all.length ? (items.at(-1)?.id ?? null) : null };
  }),

  getRecording: handler({ ...named, after: paging.after }, async (s, input, by) => {
    const recording = await reach(s, input, by);
    if (!input.after) await audit(s, 'downloaded', recording, by);
    const rest = (await partKeys(s, recording)).filter((key) => key > (input.after ?? ''));
    const keys = rest.slice(0, LINKS_PER_PAGE);
    const links = keys.map(async (key) => ({ source: sourceOfPart(key), url: await s.leases.signRead(key) }));
    return {
      recording,
      items: await Promise.all(links),
      next: rest.length > keys.length ? (keys.at(-1) ?? null) : null,
    };
  }),

  beginUpload: handler({ name: recordingName, apps: z.array(name).max(20), retention }, async (s, input, by) => {
    const { name, apps, retention: retentionDays } = input;
    confineToApps(s, by, apps);
    const conflict = await nameConflict(s, name, apps);
    if (conflict) throw new Denied('conflict', 'name-taken', `${conflict}.`);
    const recording = await openStoredRecording(s, { id: `upload-${s.random.id()}`, name, apps, retentionDays, by });
    await audit(s, 'uploaded', recording, by);
    return { recording, form: await signPartUploads(s, recording) };
  }),

  endUpload: handler({ name: recordingName, id: name }, async (s, input, by) => {
    const recording = await reach(s, input, by);
    return recording.runId ? recording : sealRecording(s, recording);
  }),

  deleteRecording: handler(named, async (s, input, by) => {
    const all = (await listRecordings(s, input.name)).filter(({ id }) => id === (input.id ?? id));
    if (all.length === 0) await reach(s, input, by);
    for (const { apps, notes, runId } of all) {
      confineToApps(s, by, apps);
      if (runId && !notes)
        throw new Denied('conflict', 'recording', `It is being made. First: squall runs abort ${runId}`);
    }
    for (const recording of all) {
      await audit(s, 'deleted', recording, by);
      await deleteRecording(s, recording);
    }
    return { deleted: all.map(({ id }) => id) };
  }),
};
