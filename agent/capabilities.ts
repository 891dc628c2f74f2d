import { basename } from 'node:path';
import { catalogue } from '../shared/faults/catalogue.ts';
import { BUNDLE } from './places.ts';
import { fitsProcessor, isConfinable, missingTools } from './tools.ts';

/** The version is the start of the bundle's hash, which is its file name. */
export function capabilities(): { agentVersion: string; faults: string[] } {
  const runnable = catalogue.filter(
    (one) => one.via === 'host' && isConfinable(one) && fitsProcessor(one) && missingTools(one).length === 0,
  );
  return { agentVersion: basename(BUNDLE, '.cjs').slice(0, 12), faults: runnable.map(({ type }) => type) };
}
