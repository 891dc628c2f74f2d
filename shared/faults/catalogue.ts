import { containerFaults } from './container/faults.ts';
import { databaseFaults } from './database/faults.ts';
import { ec2Faults } from './ec2/faults.ts';
import type { Fault } from './fault.ts';
import { fileFaults } from './files/faults.ts';
import { httpFaults } from './http/faults.ts';
import { jvmFaults } from './jvm/faults.ts';
import { kubernetesFaults } from './kubernetes/faults.ts';
import { networkFaults } from './network/faults.ts';
import { noop } from './noop.ts';
import { processFaults } from './process/faults.ts';
import { resourceFaults } from './resources/faults.ts';
import { trafficRecord } from './traffic/traffic-record.ts';

export const catalogue: readonly Fault[] = [
  noop,
  ...networkFaults,
  ...resourceFaults,
  ...processFaults,
  ...fileFaults,
  ...httpFaults,
  trafficRecord,
  ...jvmFaults,
  ...databaseFaults,
  ...containerFaults,
  ...ec2Faults,
  ...kubernetesFaults,
];

export function findFault(type: string): Fault | undefined {
  return catalogue.find((fault) => fault.type === type);
}

/** `noop` and `traffic-record` give a service nothing to withstand. */
export function canHarm(faultType: string): boolean {
  return !['none', 'traffic'].includes(findFault(faultType)?.family ?? '');
}
