import { chooseTracedRequest } from '../protocol/probes.ts';
import { isOwnHostAddress } from '../template/address.ts';
import type { FaultUse, Template } from '../template/template.ts';

/** The arguments that say what a fault acts on, each with its label in a title. */
const SUBJECT_LABELS = {
  peers: '',
  domains: '',
  host: '',
  process: '',
  program: '',
  unit: '',
  'target-process': '',
  port: 'port ',
  'local-port': 'port ',
  'remote-port': 'remote port ',
  path: '',
  class: '',
  function: '',
  method: '',
};
const MAX_SUBJECT_LENGTH = 120;

function formatValues(value: unknown): string | undefined {
  const names = [value ?? []].flat().map((item) => (typeof item === 'object' ? (item as { app?: string }).app : item));
  return names.filter((name) => name !== undefined).join(' and ') || undefined;
}

/** Other headers' values may be credentials. */
function findHostHeader({ header }: FaultUse['args']): string | undefined {
  return /[[,{]"host"?: ?"?([^"]+)"/i.exec(JSON.stringify([header ?? []].flat()))?.[1]?.trim();
}

/** Such as "network-partition (db.internal, remote port 5432)". */
export function formatFaultSubject({ type, args }: FaultUse): string {
  const fields: FaultUse['args'] = { host: findHostHeader(args), ...args };
  const parts = Object.entries(SUBJECT_LABELS).flatMap(([key, label]) => {
    const text = formatValues(fields[key]);
    return text === undefined ? [] : label + text;
  });
  return parts.length > 0 ? `${type} (${parts.join(', ').slice(0, MAX_SUBJECT_LENGTH)})` : type;
}

/** What the target calls and the fault cut off: a name where the template gives one, or else the remote port. */
export function findDependency({ type, args }: FaultUse): string | undefined {
  const isOutbound = type.startsWith('http-') && /^(out|egress)/i.test(String(args.direction));
  const name = formatValues(args.peers ?? args.domains ?? args.host) ?? (isOutbound ? findHostHeader(args) : undefined);
  const port = formatValues(isOutbound ? args.port : args['remote-port']);
  return name?.replace(/(?<=^[^:]+):\d+$/, '') ?? (port && `port ${port}`);
}

/** The host name that the checks request, unless it is that of a targeted app or of the target itself. */
export function findCallerName({ traffic, guards }: Template, apps: string[]): string | undefined {
  const [url] = [
    chooseTracedRequest(traffic)?.url ?? [],
    ...guards.map((guard) => (guard.kind === 'http' ? guard.url : [])),
  ].flat();
  const name = url && !isOwnHostAddress(url) ? URL.parse(url)?.hostname : undefined;
  const isTargeted = apps.some((app) => name?.includes(app.toLowerCase()));
  return name && apps.length > 0 && !isTargeted && !/^[\d.]+$|^\[/.test(name) ? name : undefined;
}
