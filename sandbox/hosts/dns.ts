import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { createServer, type Socket } from 'node:net';
import {
  type Answer,
  AUTHORITATIVE_ANSWER,
  decode,
  encode,
  encodingLength,
  type Packet,
  RECURSION_AVAILABLE,
  RECURSION_DESIRED,
  streamEncode,
  TRUNCATED_RESPONSE,
} from 'dns-packet';
import { HUB } from './identity.ts';

const NXDOMAIN = 3;
const MIN_UDP_PAYLOAD_BYTES = 512;

/** Maps a lower-case name to its IPv4 and IPv6 addresses. */
type Records = Map<string, string[]>;

/** A name without an address of the queried type gets an empty answer, since NXDOMAIN would deny the other type too. */
function createResponse(records: Records, { id, flags = 0, questions = [] }: Packet): Packet {
  const { name = '', type } = questions[0] ?? {};
  const addresses = records.get(name.toLowerCase());
  const answers = (addresses ?? []).flatMap((data): Answer[] => {
    const recordType = data.includes(':') ? 'AAAA' : 'A';
    return type === recordType ? [{ type, name, ttl: 1, data }] : [];
  });
  // Round robin, for clients that use only the first address.
  if (answers.length > 1) addresses?.push(addresses.shift() as string);
  const responseFlags = (flags & RECURSION_DESIRED) | AUTHORITATIVE_ANSWER | RECURSION_AVAILABLE;
  return { type: 'response', id, flags: responseFlags | (addresses ? 0 : NXDOMAIN), questions, answers };
}

function createUdpResponse(records: Records, query: Packet): Packet {
  const response = createResponse(records, query);
  const edns = query.additionals?.find((record) => record.type === 'OPT');
  const maxBytes = Math.max(MIN_UDP_PAYLOAD_BYTES, edns?.udpPayloadSize ?? 0);
  while (encodingLength(response) > maxBytes && response.answers?.pop()) {
    response.flags = (response.flags ?? 0) | TRUNCATED_RESPONSE;
  }
  return response;
}

function serveTcpConnection(records: Records, socket: Socket): void {
  let buffered = Buffer.alloc(0);
  socket.on('error', () => {});
  socket.on('data', (chunk: Buffer) => {
    buffered = Buffer.concat([buffered, chunk]);
    while (buffered.length >= 2 && buffered.length >= 2 + buffered.readUInt16BE()) {
      const endOffset = 2 + buffered.readUInt16BE();
      try {
        socket.write(streamEncode(createResponse(records, decode(buffered.subarray(2, endOffset)))));
      } catch {
        socket.destroy();
      }
      buffered = buffered.subarray(endOffset);
    }
  });
}

export async function serveDns(records: Records): Promise<void> {
  const udp = createSocket('udp4', (query, { port, address }) => {
    try {
      udp.send(encode(createUdpResponse(records, decode(query))), port, address, () => {});
    } catch {
      // Not a DNS query.
    }
  });
  const tcp = createServer((socket) => serveTcpConnection(records, socket));
  await Promise.all([once(udp.bind(53, HUB.dns), 'listening'), once(tcp.listen(53, HUB.dns), 'listening')]);
}
