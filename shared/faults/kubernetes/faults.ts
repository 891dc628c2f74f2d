import type { Fault } from '../fault.ts';
import { nodeDrain } from './node-drain.ts';
import { podKill } from './pod-kill.ts';

export const kubernetesFaults: Fault[] = [podKill, nodeDrain];
