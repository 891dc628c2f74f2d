import type { LocalCalls } from '../../shared/api/console-calls.ts';
import { type RouteName, routes } from '../../shared/api/routes.ts';
import type { CallOptions } from '../../shared/aws/api-client.ts';
import { exportFormats } from '../audit/formats.ts';
import { verifyWhole } from '../audit/verify.ts';
import { stackName } from '../aws-settings.ts';
import type { Connection } from '../connect.ts';
import { pullKillSwitch } from '../kill-switch.ts';
import { eachItem } from '../pages.ts';
import { checkDraft, ownDocument } from './drafts.ts';
import { forms } from './forms.ts';
import { replayStored } from './replay.ts';

/** `left` is aborted when the page stops waiting. */
export type Answer = (input: object, left: AbortSignal) => Promise<unknown>;

/** The page asks for these again by itself, and must soon say when what it shows is old. */
const LIVE_VIEW = { attempts: 1, timeoutMs: 10_000 };
const PATIENCE: Record<string, CallOptions> = {
  status: LIVE_VIEW,
  getRun: LIVE_VIEW,
  // Soon enough to reach for the kill switch.
  abortRun: { attempts: 2, timeoutMs: 5000 },
};

type Local = {
  [Name in keyof LocalCalls]: (
    input: LocalCalls[Name]['input'],
    left: AbortSignal,
  ) => Promise<LocalCalls[Name]['output']>;
};

function localCalls({ call, region }: Connection): Local {
  const fields = forms();
  return {
    session: async () => ({
      place: process.env.SQUALL_SANDBOX ? 'Sandbox' : stackName(),
      region,
      policy: await call('policy', {}),
    }),
    forms: async () => fields,
    async templateText(input) {
      const { source, version, edited } = (await call('getTemplate', input)).shown;
      return { source: ownDocument(source, input.id), version, by: edited.by };
    },
    checkDraft: async ({ source }) => checkDraft(source, await call('policy', {})),
    verifyWhole: (span) => verifyWhole(call, span),
    async exportAudit({ format, ...filter }, left) {
      const { head, line } = exportFormats[format];
      let text = head;
      for await (const record of eachItem((paging) => call('listAudit', { ...filter, ...paging }))) {
        left.throwIfAborted();
        text += line(record);
      }
      return { text };
    },
    replay: (input, left) => replayStored(call, input, left),
  };
}

/** Every route of the API under the user's own credentials, and what the page cannot work out by itself. */
export function answersOf(connection: Connection): Map<string, Answer> {
  const passedOn = Object.keys(routes).map((route): [string, Answer] => [
    route,
    (input) => connection.call(route as RouteName, input, PATIENCE[route]),
  ]);
  return new Map([
    ...passedOn,
    ...(Object.entries(localCalls(connection)) as [string, Answer][]),
    ['kill', ({ reason }: { reason?: string }) => pullKillSwitch(connection, reason)],
  ]);
}
