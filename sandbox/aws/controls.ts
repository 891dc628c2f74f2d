import * as z from 'zod';
import { type Disruptions, disruptionSchema } from './disruptions.ts';
import type { RecordedCall } from './endpoint.ts';
import type { Bus } from './eventbridge.ts';
import type { Functions } from './lambda-host.ts';
import { type MetricStore, sampleSchema } from './metric-store.ts';
import { jsonService, operation } from './protocols.ts';
import type { Scheduler } from './scheduler.ts';
import { AwsError, type Service } from './service.ts';
import type { Topics } from './sns.ts';
import { type Calendars, calendarSchema } from './ssm-calendars.ts';
import type { Stack } from './stack.ts';

interface Controlled {
  stack: Stack;
  bus: Bus;
  calendars: Calendars;
  disruptions: Disruptions;
  functions: Functions;
  metrics: MetricStore;
  scheduler: Scheduler;
  topics: Topics;
  calls(): RecordedCall[];
}

const nothing = z.strictObject({});
const eventSchema = z.looseObject({
  source: z.string(),
  'detail-type': z.string(),
  detail: z.record(z.string(), z.unknown()),
});

/** What a test can do that no AWS call can. Signed like the rest, for the service `sandbox`. */
export function controlService(parts: Controlled): Service {
  const { stack, bus, disruptions, functions, scheduler } = parts;

  function functionNamed(word: string): string {
    const all = stack.all('AWS::Lambda::Function');
    const found = all.find(({ logicalId }) => logicalId.toLowerCase().includes(word.toLowerCase()));
    if (!found) throw new AwsError('NotFound', `No function is called ${word}`, 404);
    return found.name;
  }

  async function fire({ name, at, times }: { name: string; at: number; times: number }): Promise<void> {
    const schedule = scheduler.schedules().find(({ Name }) => Name === name);
    if (!schedule) throw new AwsError('NotFound', `No schedule is called ${name}`, 404);
    for (let tick = 0; tick < times; tick++) await scheduler.fire(schedule, at);
  }

  return jsonService({
    DeliverEvent: operation(eventSchema, async (event) => ({ id: await bus.emit(event) })),
    FireSchedule: operation(
      z.strictObject({ name: z.string(), at: z.number().default(Date.now), times: z.number().max(100).default(1) }),
      fire,
    ),
    Invoke: operation(z.strictObject({ name: z.string(), event: z.unknown().default({}) }), ({ name, event }) =>
      functions.invoke(functionNamed(name), event),
    ),
    Crash: operation(z.strictObject({ name: z.string() }), ({ name }) => functions.crash(functionNamed(name))),
    Disrupt: operation(disruptionSchema, disruptions.add),
    Restore: operation(nothing, disruptions.clear),
    PutCalendar: operation(calendarSchema, parts.calendars.put),
    PutSamples: operation(z.array(sampleSchema), parts.metrics.add),
    Events: operation(nothing, bus.events),
    Publications: operation(nothing, parts.topics.published),
    Schedules: operation(nothing, scheduler.schedules),
    Calls: operation(nothing, parts.calls),
    Outputs: operation(nothing, () => stack.outputs),
  });
}
