import * as z from 'zod';
import type { LocalCalls } from '../../shared/api/console-calls.ts';
import type { Call } from '../../shared/aws/api-client.ts';
import type { Numbered } from '../../shared/traffic/har/read-file.ts';
import { baseUrl, ignoreRule, rate } from '../../shared/traffic/options.ts';
import { replayWhole } from '../../shared/traffic/replay/whole.ts';
import { count } from '../../shared/units/index.ts';
import { badInput } from '../errors.ts';
import { openStored } from '../traffic/stored.ts';

const settings = z.object({ to: baseUrl, rate, most: count(1, 100_000), ignore: z.array(ignoreRule) });

/** Sends no write, and stops when the page is left. */
export async function replayStored(
  call: Call,
  input: LocalCalls['replay']['input'],
  left: AbortSignal,
): Promise<LocalCalls['replay']['output']> {
  const { data, error } = settings.safeParse(input);
  if (!data) {
    const [issue] = error.issues;
    throw badInput(
      `${String(issue?.path[0])}: ${issue?.message}.`,
      issue?.code === 'custom' ? issue.params?.remedy : undefined,
    );
  }
  const { most, ...chosen } = data;
  const { entries } = await openStored(call, { name: input.name, id: input.id });
  let cutShort = false;
  async function* first(): AsyncGenerator<Numbered> {
    let taken = 0;
    for await (const entry of entries()) {
      cutShort = taken++ === most || left.aborted;
      if (cutShort) return;
      yield entry;
    }
  }
  const summary = await replayWhole(first(), { ...chosen, concurrency: 64, timeoutMs: 30_000, learn: false });
  return { ...summary, cutShort };
}
