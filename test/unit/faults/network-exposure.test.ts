import { BlockList } from 'node:net';
import * as fc from 'fast-check';
import { expect, it } from 'vitest';
import { findFault } from '../../../shared/faults/catalogue.ts';
import { containsCidr } from '../../../shared/faults/network/cidr.ts';
import { preparePacketExposure } from '../../../shared/faults/network/exposure.ts';
import { decodeProcAddress } from '../../../shared/faults/network/sockets.ts';

const HOST_ADDRESS = '10.0.1.5';
const BALANCER_ADDRESS = '10.0.2.9';

function createExposure(args, traffic = {}) {
  const matchers = findFault('network-partition').args.parse(args);
  const createListener = (localAddress, localPort) => ({ protocol: 'tcp', localAddress, localPort, pids: [localPort] });
  const host = {
    processes: () => [80, 9000].map((pid) => ({ pid, name: `server-${pid}` })),
    ownTraffic: () => ({ ports: [443] }),
  };
  return preparePacketExposure(host, {
    matchers,
    interfaces: ['eth0'],
    localAddresses: [{ device: 'eth0', address: HOST_ADDRESS }],
    sockets: [createListener('*', 80), createListener('0.0.0.0', 9000), createListener('127.0.0.1', 7000)],
    ephemeralPortRange: '32768\t60999\n',
    peers: matchers.peers?.map((address) => ({ address })),
    ...traffic,
  });
}

it.each([
  [{}, 9000, HOST_ADDRESS, 'through'],
  [{ 'local-port': 9000 }, 9000, '::ffff:127.0.0.1', 'through'],
  [{ 'local-port': 9000 }, 9000, BALANCER_ADDRESS, 'through'],
  [{ peers: '10.0.0.0/16' }, 9000, HOST_ADDRESS, 'through'],
  [{ 'local-port': 9000 }, 80, HOST_ADDRESS, 'around'],
  [{ port: 9000 }, 80, BALANCER_ADDRESS, 'around'],
  [{ port: 5432 }, 80, HOST_ADDRESS, undefined],
  [{ 'remote-port': 9000 }, 9000, HOST_ADDRESS, undefined],
  [{ peers: HOST_ADDRESS }, 9000, HOST_ADDRESS, undefined],
  [{ peers: '10.0.3.0/24' }, 9000, BALANCER_ADDRESS, undefined],
  [{ protocol: 'udp' }, 9000, HOST_ADDRESS, undefined],
  [{}, 7000, '127.0.0.1', undefined],
  [{}, 8080, HOST_ADDRESS, 'around'],
  [{ 'local-port': 3000 }, 8080, HOST_ADDRESS, 'around'],
  [{ port: 5432 }, 8080, HOST_ADDRESS, undefined],
])('A3: with %j, a probe of port %i from %s is %s', (args, localPort, remoteAddress, expected) => {
  expect(createExposure(args).classifyProbe({ localPort, remoteAddress })).toBe(expected);
});

const CLIENT = {
  protocol: 'tcp',
  connected: true,
  localAddress: HOST_ADDRESS,
  localPort: 9000,
  remoteAddress: BALANCER_ADDRESS,
  remotePort: 40000,
  pids: [],
};

it.each([
  ['the ephemeral range overlaps the probe ports', {}, { ephemeralPortRange: '1024\t65535\n' }],
  ["the host's subnet is excluded", {}, { excludedPeers: [{ address: '10.0.1.0/24' }] }],
  ['a peer is a client of the port', { peers: BALANCER_ADDRESS }, { sockets: [CLIENT] }],
])('A3: a local probe is around when %s', (_, args, traffic) => {
  expect(createExposure(args, traffic).classifyProbe({ localPort: 9000, remoteAddress: HOST_ADDRESS })).toBe('around');
});

it.each([
  ['0501000A', '10.0.1.5'],
  ['0000000000000000FFFF00000501000A', '10.0.1.5'],
  ['00000000000000000000000001000000', '::1'],
  ['B80D0120000000000000000002010000', '2001:db8::102'],
])('decodeProcAddress decodes %s as %s', (hex, expected) => {
  expect(decodeProcAddress(hex)).toBe(expected);
});

it('packet exposure excludes probes, and counts exempt packets as eligible', () => {
  const counters = { matched: 100, matched_probes: 20, dropped: 50, dropped_probes: 8, exempt: 5 };
  expect(createExposure({ 'local-port': 9000 }).measure(counters, 'dropped', 0.5)).toMatchObject({
    exposure: { affected: 42, eligible: 85, excluded: 8, requestedShare: 0.5 },
    processes: ['server-9000'],
  });
});

it.each([
  ['ipv4', fc.ipV4(), 32],
  ['ipv6', fc.ipV6(), 128],
])('containsCidr agrees with BlockList for %s', (family, addresses, maxLength) => {
  const prefixLengths = fc.oneof(fc.nat(4), fc.nat(maxLength));
  const property = fc.property(addresses, prefixLengths, addresses, (network, prefixLength, address) => {
    const subnet = new BlockList();
    subnet.addSubnet(network, prefixLength, family);
    expect(containsCidr(`${network}/${prefixLength}`, network)).toBe(true);
    expect(containsCidr(`${network}/${prefixLength}`, address)).toBe(subnet.check(address, family));
  });
  fc.assert(property, { seed: 4, numRuns: 300 });
});
