import type { Policy } from '../policy/policy.ts';
import type { Clock, Log, Random } from './clock.ts';
import type { AgentLauncher, CommandReader, Reverter } from './commands.ts';
import type { Executions } from './executions.ts';
import type { Fleet } from './fleet.ts';
import type { GovernanceServices } from './governance.ts';
import type { Inspector } from './inspector.ts';
import type { Disruptor, ListenerReader, Restorer } from './instances.ts';
import type { Kubernetes } from './kubernetes.ts';
import type { LeaseBucket } from './leases.ts';
import type { Metrics } from './metrics.ts';
import type { OpsCenter } from './ops-center.ts';
import type { Gauges, Outbox } from './outbox.ts';
import type { Table } from './table.ts';

export interface Services extends GovernanceServices {
  clock: Clock;
  random: Random;
  log: Log;
  policy: Policy;
  table: Table;
  leases: LeaseBucket;
  commands: CommandReader;
  launcher: AgentLauncher;
  reverter: Reverter;
  inspector: Inspector;
  fleet: Fleet;
  disruptor: Disruptor;
  restorer: Restorer;
  listenerReader: ListenerReader;
  kubernetes: Kubernetes;
  executions: Executions;
  metrics: Metrics;
  outbox: Outbox;
  opsCenter: OpsCenter;
  gauges: Gauges;
}

/** What a use case needs. A Lambda supplies just that, which keeps its bundle and its role small. */
export type Uses<Name extends keyof Services = never> = Pick<Services, 'clock' | 'random' | 'log' | 'table' | Name>;
