import { once } from 'node:events';
import { packagePath } from '../../shared/package-path.ts';
import { HUB } from '../hosts/identity.ts';
import { closed, spawnGroup } from '../hosts/machine.ts';
import type { Backend } from '../shop/balancer.ts';
import type { FrontSettings } from '../shop/front.ts';
import { NODE_OPTIONS } from './shop.ts';

/** Starts the pods' load balancer and stock service. Returns a function that replaces the balancer's backends. */
export async function startPodFrontDoor(dir: string, hosts: Backend[]): Promise<(hosts: Backend[]) => void> {
  const settings: FrontSettings = {
    dir,
    hosts,
    front: { address: HUB.podFrontDoor, port: 80 },
    stock: { address: HUB.podStock, port: 80 },
  };
  const env = { SHOP: JSON.stringify(settings), NODE_OPTIONS };
  const child = spawnGroup([process.execPath, packagePath('dist/sandbox/shop.js'), 'front'], env);
  child.stderr.on('data', (chunk) => process.stderr.write(chunk));
  const ready = await Promise.race([once(child.stdout, 'data'), closed(child).then(() => undefined)]);
  if (!ready) throw new Error("The pods' front door did not start.");
  return (backends) => void child.stdin.write(`${JSON.stringify(backends)}\n`);
}
