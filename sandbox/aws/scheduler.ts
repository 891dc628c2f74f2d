import { randomUUID } from 'node:crypto';
import * as z from 'zod';
import { nextTimes } from '../../shared/schedule/next.ts';
import { arn } from './account.ts';
import { secondsIso } from './eventbridge.ts';
import { jsonRefusal, operation, operationCall, parseJson } from './protocols.ts';
import { AwsError, type Service } from './service.ts';
import type { Stack } from './stack.ts';
import type { State } from './state.ts';
import type { Deliver } from './targets.ts';

const name = z.string().regex(/^[\w.-]{1,64}$/);
const keySchema = z.object({ Name: name, GroupName: name.default('default') });
const scheduleSchema = z.strictObject({
  ...keySchema.shape,
  ScheduleExpression: z.string().max(256),
  ScheduleExpressionTimezone: z.string().default('UTC'),
  StartDate: z.number().optional(),
  State: z.enum(['ENABLED', 'DISABLED']).default('ENABLED'),
  Description: z.string().max(512).optional(),
  ClientToken: z.string().optional(),
  ActionAfterCompletion: z.literal('NONE').optional(),
  FlexibleTimeWindow: z.strictObject({ Mode: z.literal('OFF') }),
  Target: z.looseObject({ Arn: z.string(), RoleArn: z.string(), Input: z.string().optional() }),
});

type Key = z.infer<typeof keySchema>;
export type Schedule = z.infer<typeof scheduleSchema> & { CreationDate: number };

export interface Scheduler {
  service: Service;
  schedules(): Schedule[];
  /** Delivers one tick for the slot `at`, whether or not the schedule has such a slot. */
  fire(schedule: Schedule, at: number): Promise<void>;
}

const ACTIONS: Record<string, string> = { POST: 'Create', PUT: 'Update', GET: 'Get', DELETE: 'Delete' };
/** Timers overflow after 24 days. */
const LONGEST_TIMER_MS = 86_400_000;

const arnOf = ({ GroupName, Name }: Key): string => arn('scheduler', `schedule/${GroupName}/${Name}`);

export function startScheduler(stack: Stack, deliver: Deliver, state: State): Scheduler {
  const schedules = state.collection<Schedule>('schedules');
  const timers = new Map<string, NodeJS.Timeout>();
  const groups = ['default', ...stack.all('AWS::Scheduler::ScheduleGroup').map((group) => group.name)];
  // These wait for `fire`. The self-check would otherwise lock a host of any sandbox that is up at its minute.
  const stackSchedules = stack.all<object>('AWS::Scheduler::Schedule');

  function fire(schedule: Schedule, at: number): Promise<void> {
    const values: Record<string, string> = {
      'schedule-arn': arnOf(schedule),
      'scheduled-time': secondsIso(at),
      'execution-id': randomUUID(),
      'attempt-number': '1',
    };
    const input = schedule.Target.Input ?? '{}';
    return deliver(
      schedule.Target,
      input.replace(/<aws\.scheduler\.([\w-]+)>/g, (text, key) => values[key] ?? text),
    );
  }

  function arm(schedule: Schedule, after: number): void {
    const slot = nextSlot(schedule, after);
    clearTimeout(timers.get(arnOf(schedule)));
    if (slot === undefined || schedule.State === 'DISABLED') return;
    if (stackSchedules.some((own) => own.name === schedule.Name)) return;
    const wake = (): void => {
      const due = Date.now() >= slot;
      if (due) fire(schedule, slot).catch(console.error);
      arm(schedule, due ? Date.now() : after);
    };
    timers.set(arnOf(schedule), setTimeout(wake, Math.max(1, Math.min(slot - Date.now(), LONGEST_TIMER_MS))));
  }

  function save(input: z.infer<typeof scheduleSchema>): object {
    if (!groups.includes(input.GroupName)) throw notFound(`Schedule group ${input.GroupName}`);
    const now = Date.now();
    if ((input.StartDate ?? now) * 1000 < now - 5 * 60_000) {
      throw new AwsError('ValidationException', 'The StartDate you specify cannot be earlier than 5 minutes ago');
    }
    const schedule = { ...input, CreationDate: now / 1000 };
    // From just before now, because a rate with no start date fires straight away.
    arm(schedule, now - 2);
    schedules.set(arnOf(input), schedule);
    return { ScheduleArn: arnOf(input) };
  }

  function existing(key: Key): Schedule {
    const schedule = schedules.get(arnOf(key));
    if (!schedule) throw notFound(`Schedule ${key.Name}`);
    return schedule;
  }

  function create(input: z.infer<typeof scheduleSchema>): object {
    if (!schedules.get(arnOf(input))) return save(input);
    throw new AwsError('ConflictException', `Schedule ${input.Name} already exists`, 409);
  }

  function remove(key: Key): void {
    clearTimeout(timers.get(arnOf(existing(key))));
    schedules.delete(arnOf(key));
  }

  for (const schedule of schedules.values()) arm(schedule, Date.now());
  for (const { name: Name, properties } of stackSchedules) {
    save(scheduleSchema.parse({ ...properties, Name }));
  }

  const resources = (key: Key): string[] => [arnOf(key)];
  const operations = {
    CreateSchedule: operation(scheduleSchema, create, resources),
    UpdateSchedule: operation(scheduleSchema, (input) => existing(input) && save(input), resources),
    GetSchedule: operation(keySchema, (key) => ({ ...existing(key), Arn: arnOf(key) }), resources),
    DeleteSchedule: operation(keySchema, remove, resources),
  };
  return {
    fire,
    schedules: schedules.values,
    service: {
      parse({ method, path, query, body }, caller) {
        const Name = /^\/schedules\/(.+)$/.exec(path)?.[1];
        const input = { Name, GroupName: query.get('groupName') ?? undefined, ...(parseJson(body) as object) };
        const action = Name ? `${ACTIONS[method]}Schedule` : `${method} ${path}`;
        return operationCall(operations, { action, input, caller });
      },
      refuse: jsonRefusal,
      throttled: new AwsError('ThrottlingException', 'Rate exceeded', 429),
    },
  };
}

function nextSlot(schedule: Schedule, after: number): number | undefined {
  const { ScheduleExpression: expression, ScheduleExpressionTimezone: timezone } = schedule;
  const startAt = Math.round((schedule.StartDate ?? schedule.CreationDate) * 1000);
  try {
    if (!/^(cron\((\S+ ){5}\S+|rate\(\d+ (minute|hour|day)s?)\)$/.test(expression)) throw new Error('bad syntax');
    return nextTimes({ expression, timezone, startAt }, after, 1)[0];
  } catch (error) {
    throw new AwsError('ValidationException', `Invalid Schedule Expression ${expression}: ${(error as Error).message}`);
  }
}

function notFound(what: string): AwsError {
  return new AwsError('ResourceNotFoundException', `${what} does not exist`, 404);
}
