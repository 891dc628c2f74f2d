import { closeSync } from 'node:fs';
import { isIPv6, Socket, type SocketConstructorOpts } from 'node:net';
import { PROXY_MARK, type Route } from '../../shared/faults/http/intercept/redirect.ts';
import type { Upstream } from '../../shared/proxy/hooks.ts';
import { invokeNamedSyscall } from '../syscall.ts';
import { encodeIntegers, getSocketOption, type SocketOption, setSocketOption } from './socket-calls.ts';

const [AF_INET, AF_INET6] = [2, 10];
const SOCK_STREAM_CLOEXEC = 0x80001;
const SO_MARK: SocketOption = [1, 36];
const IP_TRANSPARENT: SocketOption = [0, 19];
const IP_BIND_ADDRESS_NO_PORT: SocketOption = [0, 24];
const SO_ORIGINAL_DST: SocketOption = [0, 80];
const IP6T_SO_ORIGINAL_DST: SocketOption = [41, 80];
const PR_SET_KEEPCAPS = 8;
const CAPABILITY_VERSION = 0x20080522;
const CAP_NET_ADMIN_MASK = 1 << 12;

const unmapAddress = (address = ''): string => address.replace(/^::ffff:(?=.*\.)/, '');

function getOriginalAddress(client: Socket): string {
  const { fd } = (client as unknown as { _handle: { fd: number } })._handle;
  const isIpv6 = isIPv6(unmapAddress(client.localAddress));
  const sockaddr = getSocketOption(fd, isIpv6 ? IP6T_SO_ORIGINAL_DST : SO_ORIGINAL_DST, 28);
  if (!sockaddr) throw new Error(`SO_ORIGINAL_DST failed for the connection from ${client.remoteAddress}.`);
  if (!isIpv6) return sockaddr.subarray(4, 8).join('.');
  return Array.from({ length: 8 }, (_, index) => sockaddr.readUInt16BE(8 + 2 * index).toString(16)).join(':');
}

export function getUpstream(client: Socket, { direction, port, proxyPort }: Route): Upstream {
  if (direction === 'outbound') return { host: getOriginalAddress(client), port };
  // A rule translates `proxyPort` to `port`. Connecting to `port` itself could reuse the conntrack tuple of a client.
  return { host: unmapAddress(client.localAddress), port: proxyPort, localAddress: unmapAddress(client.remoteAddress) };
}

/** Returns a socket that the redirect exempts, and that can bind to a client's address. */
export function createMarkedSocket(isIpv6: boolean): number {
  const fd = invokeNamedSyscall('socket', isIpv6 ? AF_INET6 : AF_INET, SOCK_STREAM_CLOEXEC, 0);
  if (fd < 0) throw new Error('socket() failed.');
  if (!setSocketOption(fd, SO_MARK, PROXY_MARK) || !setSocketOption(fd, IP_TRANSPARENT, 1)) {
    closeSync(fd);
    throw new Error('Setting SO_MARK or IP_TRANSPARENT failed. The proxy needs CAP_NET_ADMIN.');
  }
  setSocketOption(fd, IP_BIND_ADDRESS_NO_PORT, 1);
  return fd;
}

export function connectUpstream(upstream: Upstream): Socket {
  try {
    // `manualStart` keeps Node from reading before the socket is connected.
    const options = { fd: createMarkedSocket(isIPv6(upstream.host)), allowHalfOpen: true, manualStart: true };
    return new Socket(options as SocketConstructorOpts).setNoDelay().connect(upstream);
  } catch (error) {
    return new Socket().destroy(error as Error);
  }
}

/** Changes to the user and group `id`, and keeps only CAP_NET_ADMIN, which `createMarkedSocket` needs. */
export function dropPrivileges(id: number): void {
  invokeNamedSyscall('prctl', PR_SET_KEEPCAPS, 1);
  process.setgid?.(id);
  process.setuid?.(id);
  const capabilities = encodeIntegers(CAP_NET_ADMIN_MASK, CAP_NET_ADMIN_MASK, 0, 0, 0, 0);
  invokeNamedSyscall('capset', encodeIntegers(CAPABILITY_VERSION, 0), capabilities);
}
