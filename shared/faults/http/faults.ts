import type { Fault } from '../fault.ts';
import { httpAbort } from './http-abort.ts';
import { httpDelay } from './http-delay.ts';
import { httpError } from './http-error.ts';
import { httpRewrite } from './http-rewrite.ts';

export const httpFaults: Fault[] = [httpError, httpDelay, httpAbort, httpRewrite];
