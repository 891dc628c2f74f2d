import { familyOf } from './matchers.ts';

function formatBits(address: string): string {
  const formatOctets = (text: string): string =>
    text.replace(/(\d+)\.?/g, (_, octet) => Number(octet).toString(2).padStart(8, '0'));
  if (!address.includes(':')) return formatOctets(address);
  const formatGroup = (group: string): string =>
    group.includes('.') ? formatOctets(group) : Number.parseInt(group, 16).toString(2).padStart(16, '0');
  const [head = '', tail = ''] = address
    .split('::')
    .map((half) => half.split(':').filter(Boolean).map(formatGroup).join(''));
  return head + tail.padStart(128 - head.length, '0');
}

function getPrefixBits(cidr: string): string {
  const [address = '', prefixLength = 128] = cidr.split('/');
  return formatBits(address).slice(0, Number(prefixLength));
}

/** Whether every address of `inner` is in `outer`. Each is an address or a CIDR. */
export function containsCidr(outer: string, inner: string): boolean {
  const family = familyOf(outer);
  return family !== undefined && family === familyOf(inner) && getPrefixBits(inner).startsWith(getPrefixBits(outer));
}

/** Removes brackets, a zone index and the prefix of an IPv4-mapped address. */
export function normalizeAddress(address: string): string {
  return address.replace(/%[^\]]*|[[\]]/g, '').replace(/^::ffff:(?=\d+\.)/i, '');
}

export function isLoopbackAddress(address: string): boolean {
  return address === '::1' || address.startsWith('127.');
}
