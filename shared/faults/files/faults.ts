import type { Fault } from '../fault.ts';
import { ioDelay } from './io-delay.ts';
import { ioError } from './io-error.ts';
import { nativeDelay } from './native-delay.ts';
import { nativeReturn } from './native-return.ts';

export const fileFaults: Fault[] = [ioDelay, ioError, nativeDelay, nativeReturn];
