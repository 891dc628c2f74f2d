import type { Fault } from '../fault.ts';
import { jvmDelay } from './jvm-delay.ts';
import { jvmException } from './jvm-exception.ts';
import { jvmGc } from './jvm-gc.ts';
import { jvmHeapFill } from './jvm-heap-fill.ts';
import { jvmReturn } from './jvm-return.ts';

export const jvmFaults: Fault[] = [jvmException, jvmDelay, jvmReturn, jvmHeapFill, jvmGc];
