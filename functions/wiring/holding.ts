import { awsMetrics } from '../../shared/aws/metrics.ts';
import type { ServicesOf } from '../../shared/stack/functions.ts';
import { yieldingCommands, yieldingLauncher } from '../../shared/stack/reverts-first.ts';
import { kubernetes } from './kubernetes.ts';
import { basics, commands, launcher, leases } from './services.ts';

/** What `hold` and `observe` share. Each sends its own document, the only one that its role allows. */
export function holding(mode: 'inject' | 'observe'): ServicesOf<'observe'> {
  const base = basics();
  return {
    ...base,
    leases: leases(),
    commands: yieldingCommands(base, commands()),
    launcher: yieldingLauncher(base, launcher(mode)),
    metrics: awsMetrics(),
    kubernetes,
  };
}
