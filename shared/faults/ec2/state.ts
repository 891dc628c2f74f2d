import type { Instance } from '../../ports/fleet.ts';
import type { Uses } from '../../ports/services.ts';
import { getTargetExposure } from '../exposure.ts';
import type { Measurement } from '../fault.ts';

export function createMeasurement(proven: boolean, measured: string): Measurement {
  return { proven, measured, exposure: getTargetExposure(proven) };
}

export async function instanceOf({ fleet }: Uses<'fleet'>, id: string): Promise<Instance | undefined> {
  const [instance] = await fleet.byId([id]);
  return instance && !['terminated', 'shutting-down'].includes(instance.state) ? instance : undefined;
}
