import type { Fault } from '../fault.ts';
import { cpuStress } from './cpu-stress.ts';
import { diskFill } from './disk-fill.ts';
import { diskIoStress } from './disk-io-stress.ts';
import { diskThrottle } from './disk-throttle.ts';
import { memoryStress } from './memory-stress.ts';

export const resourceFaults: Fault[] = [cpuStress, memoryStress, diskIoStress, diskFill, diskThrottle];
