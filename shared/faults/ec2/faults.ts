import type { Fault } from '../fault.ts';
import { ec2Reboot } from './ec2-reboot.ts';
import { ec2Stop } from './ec2-stop.ts';

export const ec2Faults: Fault[] = [ec2Stop, ec2Reboot];
