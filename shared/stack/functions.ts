import type { Services, Uses } from '../ports/services.ts';

export type ServiceName = Exclude<keyof Services, keyof Uses>;

interface FunctionSpec {
  purpose: string;
  /** Besides the table. The function's role is made from this list, and its code must wire exactly these. */
  services: readonly ServiceName[];
  timeoutSeconds: number;
  memoryMb: number;
}

const holding = ['policy', 'leases', 'commands', 'launcher', 'metrics', 'kubernetes'] as const;
const admitting = ['policy', 'leases', 'commands', 'fleet', 'executions', 'outbox'] as const;
const settling = [...admitting, 'reverter', 'restorer', 'kubernetes'] as const;

export const FUNCTIONS = {
  admit: {
    purpose: 'Turns schedule ticks, deployments and alarms into runs',
    services: [...admitting, 'gauges'],
    timeoutSeconds: 30,
    memoryMb: 512,
  },
  api: {
    purpose: 'Serves the API',
    services: [...settling, 'gauges', 'opsCenter', 'schedules', 'vault', 'calendars', 'inspector'],
    // API Gateway stops waiting after 30 s, but an abort that has begun should still end.
    timeoutSeconds: 120,
    memoryMb: 1024,
  },
  orchestrate: {
    purpose: 'Plans a run, takes its locks and baseline, and checks recovery',
    services: ['policy', 'leases', 'commands', 'fleet', 'metrics', 'calendars', 'kubernetes', 'listenerReader'],
    timeoutSeconds: 300,
    memoryMb: 512,
  },
  hold: {
    purpose: 'Injects a fault and renews its lease',
    services: [...holding, 'fleet', 'disruptor', 'restorer', 'listenerReader'],
    timeoutSeconds: 900,
    memoryMb: 256,
  },
  observe: { purpose: 'Holds a step that injects nothing', services: holding, timeoutSeconds: 900, memoryMb: 256 },
  settle: {
    purpose: 'Reverts, confirms clean-up, and records and seals the verdict',
    services: [...settling, 'gauges', 'opsCenter', 'vault'],
    timeoutSeconds: 900,
    memoryMb: 512,
  },
  kill: { purpose: 'The kill switch', services: settling, timeoutSeconds: 300, memoryMb: 1024 },
  sweeper: {
    purpose: 'Finishes runs whose execution died, and seals the audit',
    services: [...settling, 'gauges', 'opsCenter', 'schedules', 'vault', 'calendars'],
    timeoutSeconds: 300,
    memoryMb: 256,
  },
  notify: { purpose: 'Delivers notices to their channels', services: ['policy'], timeoutSeconds: 30, memoryMb: 256 },
} as const satisfies Record<string, FunctionSpec>;

export type FunctionName = keyof typeof FUNCTIONS;

export type ServicesOf<Name extends FunctionName> = Uses<(typeof FUNCTIONS)[Name]['services'][number]>;
