import { randomUUID } from 'node:crypto';
import * as z from 'zod';
import { rateMs } from '../../shared/schedule/cron.ts';
import { ACCOUNT, arn, nameOf, REGION } from './account.ts';
import { matchesPattern, type Pattern } from './event-pattern.ts';
import { jsonService, operation } from './protocols.ts';
import { AwsError, type Service, unsupported } from './service.ts';
import type { Stack } from './stack.ts';
import type { State } from './state.ts';
import { type Deliver, inputFor, type Target } from './targets.ts';

export interface BusEvent {
  source: string;
  'detail-type': string;
  detail: Record<string, unknown>;
  id?: string;
  time?: string;
  resources?: string[];
}

export interface Bus {
  service: Service;
  /** Puts an event on the default bus as AWS's own services do. Gives its id. */
  emit(event: BusEvent): Promise<string>;
  events(): BusEvent[];
}

interface Rule {
  EventPattern?: Pattern;
  ScheduleExpression?: string;
  State?: string;
  Targets?: Target[];
}

const MAX_REQUEST_BYTES = 256 * 1024;
const SCHEDULED_EVENT: BusEvent = { source: 'aws.events', 'detail-type': 'Scheduled Event', detail: {} };

const entrySchema = z.strictObject({
  Source: z.string().optional(),
  DetailType: z.string().max(128).optional(),
  Detail: z.string().optional(),
  Resources: z.array(z.string()).optional(),
  Time: z.number().optional(),
  EventBusName: z.string().default('default'),
});

export function secondsIso(at: number): string {
  return new Date(at).toISOString().replace(/\.\d+Z$/, 'Z');
}

export function createBus(stack: Stack, deliver: Deliver, state: State): Bus {
  const history = state.collection<BusEvent>('events');
  const rules = stack.all<Rule>('AWS::Events::Rule').filter(({ properties }) => properties.State !== 'DISABLED');

  async function send(targets: Target[], event: BusEvent): Promise<void> {
    for (const target of targets) await deliver(target, inputFor(target, event)).catch(console.error);
  }

  async function emit(partial: BusEvent): Promise<string> {
    const event = enveloped(partial);
    history.set(randomUUID(), event);
    for (const { EventPattern, Targets = [] } of rules.map((rule) => rule.properties)) {
      if (EventPattern && matchesPattern(EventPattern, event)) await send(Targets, event);
    }
    return event.id;
  }

  for (const { ScheduleExpression, Targets = [] } of rules.map((rule) => rule.properties)) {
    if (!ScheduleExpression) continue;
    const intervalMs = rateMs(ScheduleExpression);
    if (!intervalMs) throw unsupported(`a rule scheduled by ${ScheduleExpression}`);
    setInterval(() => void send(Targets, enveloped(SCHEDULED_EVENT)), intervalMs);
  }

  async function put(entry: z.infer<typeof entrySchema>): Promise<object> {
    const { Source, DetailType, Detail, Resources = [], Time = Date.now() / 1000 } = entry;
    if (!Source || !DetailType || !Detail) {
      return { ErrorCode: 'InvalidArgument', ErrorMessage: 'Source, DetailType and Detail are required' };
    }
    if (Source.startsWith('aws.')) {
      return { ErrorCode: 'NotAuthorizedForSourceException', ErrorMessage: 'Not authorized for the source' };
    }
    const detail = parseDetail(Detail);
    if (!detail) return { ErrorCode: 'MalformedDetail', ErrorMessage: 'Detail is malformed' };
    // An entry for a bus that does not exist is accepted and lost.
    if (nameOf(entry.EventBusName) !== 'default') return { EventId: randomUUID() };
    const time = secondsIso(Time * 1000);
    return { EventId: await emit({ source: Source, 'detail-type': DetailType, detail, resources: Resources, time }) };
  }

  const PutEvents = operation(
    z.strictObject({ Entries: z.array(entrySchema).min(1).max(10) }),
    async (input) => {
      if (Buffer.byteLength(JSON.stringify(input)) > MAX_REQUEST_BYTES) {
        throw new AwsError('ValidationException', 'Total size of the entries in the request is over the limit');
      }
      const Entries = await Promise.all(input.Entries.map(put));
      return { Entries, FailedEntryCount: Entries.filter((entry) => 'ErrorCode' in entry).length };
    },
    ({ Entries }) => Entries.map((entry) => arn('events', `event-bus/${nameOf(entry.EventBusName)}`)),
  );
  return { emit, events: history.values, service: jsonService({ PutEvents }) };
}

function enveloped(partial: BusEvent): BusEvent & { id: string } {
  const envelope = { version: '0', account: ACCOUNT, region: REGION, resources: [], time: secondsIso(Date.now()) };
  return { ...envelope, id: randomUUID(), ...partial };
}

function parseDetail(text: string): Record<string, unknown> | undefined {
  try {
    return z.record(z.string(), z.unknown()).parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}
