import { lookup } from 'node:dns';
import type { ClientRequest } from 'node:http';
import { BlockList, connect, isIP, isIPv6, type LookupFunction, type Socket } from 'node:net';
import { getProbeTimeoutMs, PROBE_SOURCE_PORTS, PROBE_USER_AGENT } from '../shared/protocol/probes.ts';
import { type Endpoint, endpointOf } from '../shared/proxy/endpoint.ts';
import type { Guard } from '../shared/template/template.ts';
import { formatRequestError, getSecureContext, rotateLookup } from '../shared/traffic/generate/request-options.ts';
import { clientFor } from './http.ts';

type HttpGuard = Extract<Guard, { kind: 'http' }>;
/** Called with why the probe failed, or with nothing. */
type Settle = (failure?: string) => void;
type ConnectOptions = { lookup: LookupFunction; localPort: number };

const MAX_SOURCE_PORT_RETRIES = 20;

const linkLocal = new BlockList();
linkLocal.addSubnet('169.254.0.0', 16);
linkLocal.addSubnet('fe80::', 10, 'ipv6');
linkLocal.addSubnet('fd00:ec2::', 32, 'ipv6');

export function isLinkLocal(host: string): boolean {
  return isIP(host) !== 0 && linkLocal.check(host, isIPv6(host) ? 'ipv6' : 'ipv4');
}

/** A name could lead to the instance's metadata, which validation cannot know. */
export const safeLookup: LookupFunction = (name, options, done) =>
  lookup(name, options, (error, found, family) => {
    const addresses = typeof found === 'string' ? [found] : (found ?? []).map(({ address }) => address);
    done(addresses.some(isLinkLocal) ? new Error(`${name} is a link-local address`) : error, found, family);
  });

export function forAddress(guard: Guard, address: string): Guard {
  const fill = (text: string, value: string): string => text.split('${target.address}').join(value);
  if (guard.kind === 'tcp') return { ...guard, host: fill(guard.host, address) };
  return { ...guard, url: fill(guard.url, isIPv6(address) ? `[${address}]` : address) };
}

export function probedBy(guard: Guard): Endpoint {
  return guard.kind === 'tcp' ? guard : endpointOf(new URL(guard.url));
}

/** Without a URL's credentials or query, which may be secret. */
export function nameOf(guard: Guard): string {
  if (guard.kind === 'tcp') return `${guard.host}:${guard.port}`;
  const { origin, pathname } = new URL(guard.url);
  return origin + pathname;
}

/** Each probe starts at the next address of a name, so that it reaches every replica as clients do. */
function getConnectOptions(sequenceNumber: number): ConnectOptions {
  const [firstPort, lastPort] = PROBE_SOURCE_PORTS;
  const lookup = rotateLookup(safeLookup, sequenceNumber);
  return { lookup, localPort: firstPort + Math.floor(Math.random() * (lastPort - firstPort + 1)) };
}

function probeHttp(guard: HttpGuard, connectOptions: ConnectOptions, settle: Settle): ClientRequest {
  const { method, body, statuses, bodyContains } = guard;
  const url = new URL(guard.url);
  const userAgent = [guard.headers?.['user-agent'], PROBE_USER_AGENT].filter(Boolean).join(' ');
  const headers = {
    ...guard.headers,
    'user-agent': userAgent,
    ...(body !== undefined && { 'content-length': Buffer.byteLength(body) }),
  };
  // A new connection each time: an old one can stay healthy after the listener has gone.
  const options = { ...connectOptions, agent: false, method, headers, secureContext: getSecureContext(guard) };
  const request = clientFor(url).request(url, options, (response) => {
    const status = response.statusCode ?? 0;
    response.on('error', (error) => settle(formatRequestError(error)));
    if (statuses ? !statuses.includes(status) : status < 200 || status > 299) return settle(`status ${status}`);
    let found = bodyContains === undefined;
    let tail = '';
    response.setEncoding('utf8').on('data', (chunk: string) => {
      if (found || bodyContains === undefined) return;
      found = (tail + chunk).includes(bodyContains);
      tail = (tail + chunk).slice(-bodyContains.length);
    });
    response.on('end', () => settle(found ? undefined : 'the body lacks the expected text'));
  });
  // With a string body, Node would encode the headers as UTF-8 a second time.
  return request.end(body && Buffer.from(body));
}

function isSourcePortInUse(error: Error): boolean {
  const errors: NodeJS.ErrnoException[] = error instanceof AggregateError ? error.errors : [error];
  return errors.some(({ code, address = '' }: NodeJS.ErrnoException & { address?: string }) => {
    // EADDRNOTAVAIL for an IPv6 address can also mean that the host has no IPv6.
    return code === 'EADDRINUSE' || (code === 'EADDRNOTAVAIL' && !isIPv6(address));
  });
}

/** Gives why the guard does not hold, or undefined when it does. No part of a response is kept. */
export function probe(guard: Guard, sequenceNumber = 0): Promise<string | undefined> {
  const timeoutMs = getProbeTimeoutMs(guard);
  return new Promise((resolve) => {
    let connection: ClientRequest | Socket;
    const settle: Settle = (failure) => {
      clearTimeout(timer);
      connection.destroy();
      resolve(failure);
    };
    const openConnection = (retriesLeft: number): void => {
      const options = getConnectOptions(sequenceNumber);
      connection =
        guard.kind === 'http'
          ? probeHttp(guard, options, settle)
          : connect({ ...options, host: guard.host, port: guard.port }, () => settle());
      connection.on('error', (error: Error) =>
        retriesLeft > 0 && isSourcePortInUse(error)
          ? openConnection(retriesLeft - 1)
          : settle(formatRequestError(error)),
      );
    };
    openConnection(MAX_SOURCE_PORT_RETRIES);
    // An answer that arrived while the agent was busy is read before the time-out counts.
    const timer = setTimeout(() => setImmediate(settle, `no answer within ${timeoutMs} ms`), timeoutMs);
  });
}
