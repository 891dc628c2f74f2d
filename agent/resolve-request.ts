import { readFileSync, statSync } from 'node:fs';
import { readParameter } from '../shared/faults/database/credentials.ts';
import { Refusal } from '../shared/faults/fault.ts';
import { PEM_CERTIFICATE, type RequestSpec, SECRET_PARAMETER } from '../shared/traffic/experiment/request-spec.ts';
import { errorText } from './files.ts';
import { runTool } from './tools.ts';

const MAX_CA_FILE_BYTES = 2 ** 20;

const parameterValues = new Map<string, Promise<string>>();

/** Each read starts the AWS CLI, and all pods of a node share the same guards, so a parameter is read once. */
export function readSecretParameter(name: string): Promise<string> {
  const value = parameterValues.get(name) ?? readParameter({ run: runTool }, name);
  parameterValues.set(name, value);
  return value;
}

function readCaFile(path: string): string {
  try {
    const stats = statSync(path);
    if (!stats.isFile() || stats.size > MAX_CA_FILE_BYTES) throw new Error('not a regular file of at most 1 MiB');
    return readFileSync(path, 'utf8');
  } catch (error) {
    throw new Refusal('no-credentials', `The host cannot read ca=${path}: ${errorText(error)}.`);
  }
}

async function resolveCa(ca: string): Promise<string> {
  if (!ca.startsWith('/')) return ca;
  const text = SECRET_PARAMETER.test(ca) ? await readSecretParameter(ca) : readCaFile(ca);
  if (!PEM_CERTIFICATE.test(text)) throw new Refusal('no-credentials', `ca=${ca} contains no PEM certificate.`);
  return text;
}

/** Returns `request` with its secrets among the headers, and `ca` as PEM text. The result must stay in memory. */
export async function resolveRequest<T extends RequestSpec>(request: T): Promise<T> {
  const headers = { ...request.headers };
  for (const [name, parameter] of Object.entries(request.secrets ?? {})) {
    headers[name] = await readSecretParameter(parameter);
  }
  for (const [name, value] of Object.entries(headers)) {
    if (/\p{Cc}/u.test(value)) {
      const source = request.secrets?.[name] ?? 'the template';
      throw new Refusal('no-credentials', `The value of the header ${name}, from ${source}, has a control character.`);
    }
    // Node writes each character of a header as one byte.
    headers[name] = Buffer.from(value).toString('latin1');
  }
  return { ...request, headers, secrets: undefined, ca: request.ca && (await resolveCa(request.ca)) };
}
