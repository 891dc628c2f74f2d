import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { packagePath } from '../../shared/package-path.ts';
import type { ServiceSet } from '../services/service.ts';

export const ORDERS_SERVICE = 'orders';
export const FRONT_DOOR_SERVICE = 'front-door';

/** The build parses services.yaml, so that starting the shop's hosts does not load the YAML parser. */
export function loadShopServices(): ServiceSet {
  const directory = packagePath('dist/sandbox/shop');
  return { directory, searchPath: '', services: JSON.parse(readFileSync(join(directory, 'services.json'), 'utf8')) };
}
