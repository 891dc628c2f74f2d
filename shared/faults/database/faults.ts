import type { Fault } from '../fault.ts';
import { mysqlPoolFull } from './mysql-pool-full.ts';

export const databaseFaults: Fault[] = [mysqlPoolFull];
