import { GetCalendarStateCommand, SSMClient } from '@aws-sdk/client-ssm';
import type { Calendars } from '../ports/governance.ts';
import type { AwsSettings } from './api-client.ts';
import { clientConfig } from './client.ts';

/** Each transition takes a call. This allows several closures a day for a month. */
const MOST_TRANSITIONS = 300;

export function changeCalendars(settings: AwsSettings = {}): Calendars {
  const client = new SSMClient({ ...clientConfig(), ...settings });

  async function stateAt(name: string, at: number): Promise<{ open: boolean; until: number }> {
    const atTime = new Date(at).toISOString().replace(/\.\d+Z$/, 'Z');
    const { State, NextTransitionTime } = await client.send(
      new GetCalendarStateCommand({ CalendarNames: [name], AtTime: atTime }),
    );
    return { open: State === 'OPEN', until: NextTransitionTime ? Date.parse(NextTransitionTime) : Infinity };
  }

  return {
    async isOpen(name, from, to) {
      const { open, until } = await stateAt(name, from);
      return open && until >= to;
    },

    async closedSpans(name, from, to) {
      const spans: { from: number; to: number }[] = [];
      for (let at = from, asked = 0; at < to; asked++) {
        if (asked === MOST_TRANSITIONS) throw new Error(`it opens or closes over ${MOST_TRANSITIONS} times`);
        const { open, until } = await stateAt(name, at);
        if (!open) spans.push({ from: at, to: Math.min(until, to) });
        // A second past the transition, since AWS does not say to which side the instant itself belongs.
        at = Math.max(at, until) + 1000;
      }
      return spans;
    },
  };
}
