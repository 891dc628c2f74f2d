import { sum } from 'simple-statistics';
import { ThrottledError } from '../../shared/ports/commands.ts';
import type { Services } from '../../shared/ports/services.ts';
import type { Item, Key } from '../../shared/ports/table.ts';
import { HOUR } from '../../shared/units/duration.ts';
import { itemBytes, type Meter } from './meter.ts';

export interface Peaks {
  itemKb: number;
  replyKb: number;
  messageKb: number;
  historyEvents: number;
}

// biome-ignore lint/suspicious/noExplicitAny: each method has its own arguments and result
type Any = any;

const CALL_MS = 15;
const REMOTE = [
  'table',
  'leases',
  'commands',
  'launcher',
  'reverter',
  'inspector',
  'fleet',
  'executions',
  'metrics',
  'outbox',
  'vault',
  'schedules',
];
/** The requests that each method makes of SSM, and the attempts that its client gives each. */
const SSM: Record<string, (args: Any[]) => [requests: number, attempts: number]> = {
  'launcher.launch': () => [1, 1],
  'reverter.revert': () => [1, 4],
  'inspector.inspect': () => [1, 4],
  'commands.results': () => [1, 6],
  'commands.currentRelease': () => [2, 6],
  'commands.online': ([ids]) => [Math.ceil(ids.length / 50), 6],
};

export function noteMessage(peaks: Peaks, message: unknown): void {
  peaks.messageKb = Math.max(peaks.messageKb, Buffer.byteLength(JSON.stringify(message)) / 1024);
}

function billing(meter: Meter, peaks: Peaks): Record<string, (args: Any[], result: Any) => void> {
  const sizes = new Map<string, number>();
  const sizeOf = ({ partition, sort }: Key): number => sizes.get(`${partition}/${sort}`) ?? 0;
  const units = (bytes: number, unit: number): number => Math.max(1, Math.ceil(bytes / unit));
  const read = (items: Item<unknown>[]): void =>
    meter.add('tableRead', units(sum(items.map(({ key }) => sizeOf(key))), 4096));
  return {
    'table.get': (_, item) => read(item ? [item] : []),
    'table.query': (_, items) => read(items),
    'table.put': ([key, value], written) => {
      const bytes = itemBytes(value);
      peaks.itemKb = Math.max(peaks.itemKb, bytes / 1024);
      meter.add('tableWrite', units(Math.max(bytes, sizeOf(key)), 1024));
      if (written) sizes.set(`${key.partition}/${key.sort}`, bytes);
    },
    'table.delete': ([key]) => meter.add('tableWrite', units(sizeOf(key), 1024)),
    'leases.get': () => meter.add('s3Read'),
    'leases.put': () => meter.add('s3Write'),
    'leases.list': (_, objects) => meter.add('s3Write', units(objects.length, 1000)),
    'vault.get': () => meter.add('s3Read'),
    'vault.put': () => meter.add('s3Write'),
    'vault.versions': () => meter.add('s3Write'),
    'metrics.read': ([metrics]) => meter.add('metricRead', metrics.length),
    'outbox.publish': () => meter.add('event'),
    // Sent, received and deleted.
    'outbox.notify': () => meter.add('queueRequest', 3),
  };
}

/** Every SSM method draws on one allowance, and backs off as the SDK does when it is throttled. */
function ssmThrottle({ clock, random }: Services, perSecond: number): (attempts: number) => Promise<void> {
  let recent: number[] = [];
  return async (attempts) => {
    for (let attempt = 1; ; attempt++) {
      recent = recent.filter((at) => at > clock.now() - 1000);
      if (recent.length < perSecond) return void recent.push(clock.now());
      if (attempt === attempts) throw new ThrottledError('Rate exceeded');
      await clock.sleep(random.fraction() * 500 * 2 ** (attempt - 1));
    }
  };
}

/** Wraps in-memory services, so that each remote call takes time, is billed and may be throttled. */
export function meteredServices(memory: Any, meter: Meter, peaks: Peaks, ssmPerSecond: number): Services {
  const bills = billing(meter, peaks);
  const askSsm = ssmThrottle(memory, ssmPerSecond);
  const remote = (port: string, method: string) => {
    const name = `${port}.${method}`;
    return async (...args: Any[]) => {
      if (method.startsWith('sign')) return memory[port][method](...args);
      const [requests, attempts] = SSM[name]?.(args) ?? [0, 0];
      for (let request = 0; request < requests; request++) await askSsm(attempts);
      await memory.clock.sleep(CALL_MS);
      const result = await memory[port][method](...args);
      bills[name]?.(args, result);
      if (port === 'outbox') noteMessage(peaks, args);
      return result;
    };
  };
  const ports = REMOTE.map((port) => [port, new Proxy({}, { get: (_, method) => remote(port, String(method)) })]);
  // A custom metric is billed for each hour in which it has a value.
  const gaugeHours = new Set<string>();
  const record = (name: string): void => {
    const before = gaugeHours.size;
    meter.add('gaugeHour', gaugeHours.add(`${name} ${Math.floor(memory.clock.now() / HOUR)}`).size - before);
  };
  return { ...memory, ...Object.fromEntries(ports), gauges: { record } };
}
