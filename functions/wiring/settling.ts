import { ec2Fleet } from '../../shared/aws/fleet.ts';
import type { ServicesOf } from '../../shared/stack/functions.ts';
import { claimingReverter } from '../../shared/stack/reverts-first.ts';
import { kubernetes } from './kubernetes.ts';
import { basics, commands, executions, leases, outbox, restorer, reverter } from './services.ts';

/** What it takes to stop a run, confirm that its hosts are clean, and tell its owner. */
export function settling(): ServicesOf<'kill'> {
  const base = basics();
  return {
    ...base,
    leases: leases(),
    commands: commands(),
    reverter: claimingReverter(base, reverter()),
    restorer: restorer(),
    kubernetes,
    fleet: ec2Fleet(),
    executions: executions(),
    outbox: outbox(),
  };
}
