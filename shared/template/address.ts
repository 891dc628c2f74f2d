import { Invalid, port, scalar } from '../units/index.ts';

const OWN_ADDRESS = '${target.address}';
const STAND_IN = '192.0.2.1';

/** Patterns over a host name that the URL parser has normalised, so that octal, hex and decimal forms are one. */
const METADATA_HOSTS = [
  /(^|[.-])169[.-]254[.-]\d+[.-]\d+($|[.-])/,
  /^\[fe[89ab][0-9a-f]:/,
  /^\[fd00:ec2:/,
  // 169.254.0.0/16 inside IPv6: mapped, compatible, translated, NAT64 and 6to4.
  /^\[(::|::ffff:|::ffff:0:|64:ff9b::)a9fe:[0-9a-f]+\]$|^\[2002:a9fe:/,
  /^100\.100\.100\.200$/,
  /^(instance-data(\..*)?|metadata|metadata\.google\.internal)$/,
];

function parseUrl(text: string, remedy: string): URL {
  const filled = text.replaceAll(OWN_ADDRESS, STAND_IN);
  if (filled.includes('${target.')) throw new Invalid('only ${target.address} can stand in an address', remedy);
  if (/\[fe[89ab].:.*%/i.test(filled)) throw metadataRefusal();
  if (/[\s\\]/.test(filled) || !/^https?:\/\/[^/]/i.test(filled) || !URL.canParse(filled))
    throw new Invalid('not a usable address', remedy);
  const url = new URL(filled);
  if (METADATA_HOSTS.some((pattern) => pattern.test(url.hostname.replace(/\.+$/, '')))) throw metadataRefusal();
  if (url.username || url.password) {
    throw new Invalid(
      'the address holds credentials, which every report would show',
      'Use an endpoint that needs none.',
    );
  }
  return url;
}

function metadataRefusal(): Invalid {
  return new Invalid('link-local and instance metadata addresses are refused', "Use the service's own address.");
}

/** Whether a URL or host name refers to the host that connects to it. */
export function isOwnHostAddress(address: string): boolean {
  return address.includes('${target.') || /^(https?:\/\/)?(localhost|127\.[\d.]+|\[?::1\]?)([:/?]|$)/i.test(address);
}

const URL_EXAMPLE = 'a URL such as http://orders.internal/health';

export const httpUrl = scalar(
  URL_EXAMPLE,
  (typed) => {
    if (typed.length > 2000) throw new Invalid('longer than 2000 characters', 'Shorten it.');
    parseUrl(typed.trim(), `Write ${URL_EXAMPLE}.`);
    return typed.trim().replace(/^https?/i, (scheme) => scheme.toLowerCase());
  },
  { type: 'string' },
);

const TCP_EXAMPLE = 'host:port, such as orders-db.internal:3306';

export const hostAndPort = scalar(
  TCP_EXAMPLE,
  (typed) => {
    const [, host, portText] = /^(?:tcp:\/\/)?(\[[^\]]+\]|[^:/?#]{1,253}):(\d+)$/i.exec(typed.trim()) ?? [];
    const { data } = port.safeParse(portText);
    if (!host || !data) throw new Invalid('not a host and a port from 1 to 65535', `Write ${TCP_EXAMPLE}.`);
    const { hostname } = parseUrl(`http://${host}`, `Write ${TCP_EXAMPLE}.`);
    return { host: host.includes(OWN_ADDRESS) ? host : hostname.replace(/^\[|\]$/g, ''), port: data };
  },
  { type: 'string' },
);
