import type { LookupFunction } from 'node:net';
import type { SecureContext } from 'node:tls';
import type { RequestSpec } from '../experiment/request-spec.ts';

const UNTRUSTED_CERTIFICATE_CODE = /SELF_SIGNED|UNABLE_TO_(GET_ISSUER|VERIFY_LEAF)|CERT_UNTRUSTED|INVALID_CA/;

const secureContexts = new Map<string, SecureContext>();

/** Parses the PEM text `ca` once. TLS takes memory, so it is loaded only when there is a `ca`. */
export function getSecureContext({ ca }: RequestSpec): SecureContext | undefined {
  if (ca === undefined) return undefined;
  const context = secureContexts.get(ca) ?? process.getBuiltinModule('node:tls').createSecureContext({ ca });
  secureContexts.set(ca, context);
  return context;
}

/** Starts each result of `lookup` at the address with index `offset`, modulo the address count. */
export function rotateLookup(
  lookup: LookupFunction,
  offset: number,
  onResolved?: (addressCount: number) => void,
): LookupFunction {
  return (name, options, done) =>
    lookup(name, options, (error, found, family) => {
      if (error || typeof found === 'string') return done(error, found, family);
      onResolved?.(found.length);
      const sorted = found.toSorted((a, b) => a.family - b.family || a.address.localeCompare(b.address));
      const index = offset % sorted.length;
      done(null, [...sorted.slice(index), ...sorted.slice(0, index)]);
    });
}

/** Replaces Node's advice on an untrusted certificate, a command-line flag that users cannot pass, with the `ca` key. */
export function formatRequestError(error: NodeJS.ErrnoException): string {
  if (error instanceof AggregateError && error.errors[0]) return formatRequestError(error.errors[0]);
  const message = error.message || String(error.code);
  if (!UNTRUSTED_CERTIFICATE_CODE.test(error.code ?? '')) return message;
  return `${message.split(';')[0]}; set "ca" to the certificate of the CA that signed the server's`;
}
