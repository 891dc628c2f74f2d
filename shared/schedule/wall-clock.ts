import { IANAZone } from 'luxon';
import { DAY, MINUTE } from '../units/duration.ts';

/** What to add to an instant to get the zone's wall-clock time, counted as if it were UTC. */
export function offsetMs(instant: number, timezone: string): number {
  return timezone === 'UTC' ? 0 : IANAZone.create(timezone).offset(instant) * MINUTE;
}

/** When the zone's clocks first show `wall`. Undefined for a time that they skip. */
export function firstInstantAt(wall: number, timezone: string): number | undefined {
  return [wall - DAY, wall + DAY]
    .map((near) => wall - offsetMs(near, timezone))
    .find((instant) => instant + offsetMs(instant, timezone) === wall);
}
