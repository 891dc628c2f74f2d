import { count, durationBetween, formatDuration, MINUTE, SECOND, textUpTo } from '../units/index.ts';
import { hostAndPort, httpUrl } from './address.ts';
import type { Entry } from './document/entry.ts';
import { defined, oneOf, readFields, refuseKeys, value } from './document/shape.ts';
import { readRequest, requestShape } from './request.ts';
import type { Guard } from './template.ts';

export const guardShape = {
  http: value(httpUrl, 'A URL to request'),
  tcp: value(hostAndPort, 'A host:port to connect to'),
  every: value(durationBetween(50, MINUTE), 'The time between probes; default 250ms'),
  timeout: value(durationBetween(10, 30 * SECOND), 'A probe that takes longer fails; default 1s'),
  failures: value(count(1, 100), 'How many failures in a row trip the guard; default 2'),
  ...requestShape,
  'body-contains': value(textUpTo(1024), 'Text that a healthy body holds'),
  'max-latency': value(durationBetween(1, 30 * SECOND), 'A slower answer counts as a failure'),
};

export function readGuard(entry: Entry): Guard | undefined {
  const fields = readFields(entry, guardShape);
  const kind = oneOf(entry, ['http', 'tcp'], 'Write http: URL or tcp: HOST:PORT.');
  const pace = { everyMs: fields.every ?? 250, timeoutMs: fields.timeout ?? SECOND, failures: fields.failures ?? 2 };
  if (kind === 'tcp') {
    refuseKeys(entry, [...Object.keys(requestShape), 'body-contains', 'max-latency'], 'only an http guard takes this');
    return fields.tcp && { kind, ...fields.tcp, ...pace };
  }
  const maxLatencyMs = fields['max-latency'];
  if (maxLatencyMs && maxLatencyMs > pace.timeoutMs) {
    const message = `the probe times out first, after ${formatDuration(pace.timeoutMs)}`;
    entry.at('max-latency').fail(message, `Set timeout to ${formatDuration(maxLatencyMs)} or more.`);
  }
  if (fields.method === 'HEAD' && fields['body-contains'] !== undefined)
    entry.at('body-contains').failKey('the response to a HEAD request has no body', 'Remove it, or use GET.');
  const request = readRequest(entry, fields.http, fields);
  return request && defined({ kind: 'http', ...request, bodyContains: fields['body-contains'], maxLatencyMs, ...pace });
}
