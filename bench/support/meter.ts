import { gzipSync } from 'node:zlib';
import { PRICES } from '../../shared/run/cost.ts';

/** List prices in us-east-1 for what `plan`'s estimate has no need of. */
const MORE_PRICES = {
  queueRequest: 0.4 / 1e6,
  event: 1 / 1e6,
  apiRequest: 1 / 1e6,
  logGb: 0.5,
  alarmMetricMonth: 0.1,
  gaugeHour: 0.3 / 720,
};
const ALL_PRICES = { ...PRICES, ...MORE_PRICES };

export type Billed = keyof typeof ALL_PRICES;

/** What AWS would bill, by the unit that has a price. */
export class Meter {
  readonly counts = new Map<Billed, number>();

  add(unit: Billed, count = 1): void {
    this.counts.set(unit, (this.counts.get(unit) ?? 0) + count);
  }

  get dollars(): number {
    return [...this.counts].reduce((sum, [unit, count]) => sum + count * ALL_PRICES[unit], 0);
  }

  /** Dearest first. */
  toString(): string {
    return [...this.counts]
      .sort(([a, x], [b, y]) => y * ALL_PRICES[b] - x * ALL_PRICES[a])
      .map(([unit, count]) => `${Number(count.toPrecision(3))} ${unit} $${(count * ALL_PRICES[unit]).toFixed(5)}`)
      .join(', ');
  }
}

const KEY_AND_REVISION_BYTES = 200;

/** As the table stores a value: JSON, compressed when it is over 4 KB. */
export function itemBytes(value: unknown): number {
  const json = Buffer.from(JSON.stringify(value));
  return KEY_AND_REVISION_BYTES + (json.length > 4096 ? gzipSync(json).length : json.length);
}
