import * as z from 'zod';
import { nameOf } from './account.ts';
import { secondsIso } from './eventbridge.ts';
import { type Operation, operation } from './protocols.ts';
import { AwsError } from './service.ts';
import { documentArn } from './ssm-documents.ts';
import type { State } from './state.ts';

export const calendarSchema = z.strictObject({
  name: z.string(),
  closed: z.array(z.strictObject({ from: z.number(), to: z.number() })),
});

type Calendar = z.infer<typeof calendarSchema>;

export interface Calendars {
  put(calendar: Calendar): void;
  operations: Record<string, Operation>;
}

/** Change Calendars that are open but for the spans given. */
export function openCalendars(state: State): Calendars {
  const calendars = state.collection<Calendar>('calendars');

  function stateAt(names: string[], at: number): object {
    const spans = names.flatMap((name) => {
      const calendar = calendars.get(nameOf(name));
      if (!calendar) throw new AwsError('InvalidDocument', `Document with name ${name} does not exist`);
      return calendar.closed;
    });
    const isClosed = (time: number): boolean => spans.some(({ from, to }) => from <= time && time < to);
    const [next] = spans
      .flatMap(({ from, to }) => [from, to])
      .filter((edge) => edge > at && isClosed(edge) !== isClosed(at))
      .sort((a, b) => a - b);
    return {
      State: isClosed(at) ? 'CLOSED' : 'OPEN',
      AtTime: secondsIso(at),
      NextTransitionTime: next && secondsIso(next),
    };
  }

  const GetCalendarState = operation(
    z.strictObject({ CalendarNames: z.array(z.string()).min(1), AtTime: z.iso.datetime().optional() }),
    ({ CalendarNames, AtTime }) => stateAt(CalendarNames, AtTime ? Date.parse(AtTime) : Date.now()),
    ({ CalendarNames }) => CalendarNames.map(documentArn),
  );
  return { put: (calendar) => calendars.set(calendar.name, calendar), operations: { GetCalendarState } };
}
