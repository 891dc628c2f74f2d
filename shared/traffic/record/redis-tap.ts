import type { OpaqueTap } from '../../proxy/hooks.ts';
import type { RedisExchange } from '../calls.ts';
import { commandOf, encodeResp, housekeepingReply, RespReader } from '../resp.ts';
import { now } from './http-capture.ts';

/** After these, replies no longer pair with commands. */
const UNPAIRED = /^([PS]?SUBSCRIBE|MONITOR|P?SYNC|CLIENT REPLY)\b/i;
const MOST_UNANSWERED = 100_000;

/** Told of a command as it leaves. What it gives back is told the outcome, which is undefined without a reply. */
export type CommandWatcher = () => ((exchange: RedisExchange | undefined) => void) | undefined;

/** Pairs a connection's commands with their replies. At the first thing that is not Redis's protocol it stops looking. */
export function redisTap(mostValueBytes: number, watch: CommandWatcher, unreadable: () => void): OpaqueTap {
  let readers: RespReader[] | undefined = [new RespReader(mostValueBytes), new RespReader(mostValueBytes)];
  const unanswered: { at: number; command: string[]; done: ReturnType<CommandWatcher> }[] = [];
  const end = (): void => {
    readers = undefined;
    for (const { done } of unanswered.splice(0)) done?.(undefined);
  };
  const orGiveUp = (read: (data: Buffer) => void) => (data: Buffer) => {
    try {
      read(data);
    } catch {
      end();
      unreadable();
    }
  };
  return {
    fromClient: orGiveUp((data) => {
      for (const value of readers?.[0]?.read(data) ?? []) {
        const command = commandOf(value);
        if (UNPAIRED.test(`${command[0]} ${command[1]}`) || unanswered.length > MOST_UNANSWERED)
          throw new Error('unpaired');
        unanswered.push({ at: now(), command, done: housekeepingReply(command) ? undefined : watch() });
      }
    }),
    fromServer: orGiveUp((data) => {
      for (const value of readers?.[1]?.read(data) ?? []) {
        if (value[0]?.line[0] === '>') continue;
        const asked = unanswered.shift();
        if (!asked) throw new Error('a reply to nothing');
        asked.done?.({ at: asked.at, ms: now() - asked.at, command: asked.command, reply: encodeResp(value) });
      }
    }),
    end,
  };
}
