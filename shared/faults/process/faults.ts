import type { Fault } from '../fault.ts';
import { processKill } from './process-kill.ts';
import { processPause } from './process-pause.ts';
import { serviceStop } from './service-stop.ts';

export const processFaults: Fault[] = [processKill, processPause, serviceStop];
