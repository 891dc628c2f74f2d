import type { Fault } from '../fault.ts';
import { containerKill } from './container-kill.ts';
import { podFailure } from './pod-failure.ts';

export const containerFaults: Fault[] = [containerKill, podFailure];
