import { isHttp1 } from '../../../proxy/reader.ts';

export interface Segment {
  sourcePort: number;
  destinationPort: number;
  sequenceNumber: number;
  payload: Buffer;
}

/** Returns undefined unless the IP packet is a TCP segment with data. */
export function parseSegment(packet: Buffer): Segment | undefined {
  if (packet.length <= 40) return undefined;
  const version = packet.readUInt8(0) >> 4;
  if ((version !== 4 && version !== 6) || packet[version === 4 ? 9 : 6] !== 6) return undefined;
  // The length field excludes Ethernet padding. It is 0 in some offloaded packets.
  const tcp =
    version === 4
      ? packet.subarray((packet.readUInt8(0) & 15) * 4, packet.readUInt16BE(2) || undefined)
      : packet.subarray(40);
  if (tcp.length <= 20) return undefined;
  const payload = tcp.subarray((tcp.readUInt8(12) >> 4) * 4);
  if (payload.length === 0) return undefined;
  const [sourcePort, destinationPort] = [tcp.readUInt16BE(0), tcp.readUInt16BE(2)];
  return { sourcePort, destinationPort, sequenceNumber: tcp.readUInt32BE(4), payload };
}

/** Infers a connection's protocol and whether it is between requests, from segments captured mid-stream. */
export class Flow {
  protocol: 'http' | 'redis' | 'other' | undefined;
  /** Whether the last segment completed a response. */
  isIdle = false;
  #isHeadRequest = false;
  #responseEnd: number | 'chunked' | undefined;

  addClientSegment({ payload }: Segment): void {
    this.isIdle = false;
    const start = payload.toString('latin1', 0, 16);
    if (isHttp1(payload)) {
      this.protocol = 'http';
      this.#isHeadRequest = start.startsWith('HEAD ');
      this.#responseEnd = undefined;
    } else this.protocol ??= /^\*\d+\r\n\$/.test(start) ? 'redis' : 'other';
  }

  addServerSegment({ payload, sequenceNumber }: Segment): void {
    if (this.protocol === 'redis') {
      this.isIdle = payload.at(-1) === 10;
      return;
    }
    const status = /^HTTP\/1\.[01] (\d{3})/.exec(payload.toString('latin1', 0, 12))?.[1];
    if (status) {
      this.protocol = status === '101' ? 'other' : 'http';
      this.#responseEnd = this.#findResponseEnd(Number(status), payload, sequenceNumber);
    } else this.protocol ??= 'other';
    this.isIdle =
      this.#responseEnd === 'chunked'
        ? /(^|\n)0\r\n\r\n$/.test(payload.subarray(-6).toString('latin1'))
        : this.#responseEnd === (sequenceNumber + payload.length) >>> 0;
  }

  #findResponseEnd(status: number, payload: Buffer, sequenceNumber: number): number | 'chunked' | undefined {
    const headLength = payload.indexOf('\r\n\r\n') + 4;
    if (status < 200 || headLength < 4) return undefined;
    if (this.#isHeadRequest || status === 204 || status === 304) return (sequenceNumber + headLength) >>> 0;
    const head = payload.toString('latin1', 0, headLength);
    if (/^transfer-encoding:.*chunked/im.test(head)) return 'chunked';
    const bodyLength = /^content-length:\s*(\d+)/im.exec(head)?.[1];
    return bodyLength === undefined ? undefined : (sequenceNumber + headLength + Number(bodyLength)) >>> 0;
  }
}
