import { parseKillEvent } from '../events/kill.ts';
import { engageKillSwitch } from '../shared/run/kill-switch.ts';
import { lambdaHandler } from './wiring/handler.ts';
import { settling } from './wiring/settling.ts';

const services = settling();

export const handler = lambdaHandler(services.log, (event: unknown) =>
  engageKillSwitch(services, parseKillEvent(event)),
);
