import { randomBytes } from 'node:crypto';
import { ORDERS_SERVICE } from '../shop/services.ts';
import type { Settings } from './protocol.ts';

export const MAX_HOSTS = 250;
export const MAX_MANAGED_SERVICES = 4;
const ZONES = ['us-east-1a', 'us-east-1b', 'us-east-1c'];
const DEFAULT_TAGS = { app: 'orders', squall: 'inject' };

/** Each service has an address of its own, so that a fault can single one out. */
export const HUB = {
  gateway: '10.99.0.1',
  gateway6: 'fd99::1',
  dns: '10.99.0.2',
  aws: '10.99.0.3',
  podFrontDoor: '10.99.0.20',
  podStock: '10.99.0.21',
};
export const AWS_NAME = 'aws.sandbox.internal';

export interface Identity {
  id: string;
  /** From 1. */
  number: number;
  name: string;
  zone: string;
  address: string;
  address6?: string;
  tags: Record<string, string>;
  /** The name of the service that it runs. */
  service?: string;
  node: boolean;
}

/** Process-tree hosts share the machine's loopback, so each sandbox takes a block of 127/8 by its token. */
export function loopbackAddress(token: string, number: number): string {
  const [a = 0, b = 0] = Buffer.from(token, 'hex');
  return `127.${1 + (a % 254)}.${b}.${number}`;
}

/** `index` counts the managed services from 0. */
export function getManagedAddress({ isolation, token }: Settings, index: number): string {
  return isolation === 'namespaces' ? `10.99.0.${10 + index}` : loopbackAddress(token, MAX_HOSTS + 1 + index);
}

export function nameHosts({ groups, isolation, token }: Settings): Identity[] {
  const members = groups.flatMap((group) => Array.from({ length: group.count }, () => group));
  const ids = members.map(() => `i-0${randomBytes(8).toString('hex')}`).sort();
  return members.map(({ tags = DEFAULT_TAGS, bare = false, service = ORDERS_SERVICE, node = false, zone }, index) => {
    const number = index + 1;
    const address = isolation === 'namespaces' ? `10.99.1.${number}` : loopbackAddress(token, number);
    return {
      id: ids[index] as string,
      number,
      name: `ip-${address.replaceAll('.', '-')}`,
      zone: zone ?? (ZONES[index % ZONES.length] as string),
      address,
      address6: isolation === 'namespaces' ? `fd99::1:${number}` : undefined,
      tags: { ...tags },
      service: bare ? undefined : service,
      node,
    };
  });
}
