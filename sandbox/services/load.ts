import { realpathSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { isWithin } from '../../shared/mount-table.ts';
import { readSource, type SourceFile } from '../../shared/template/source-file.ts';
import type { HostGroup } from '../hosts/protocol.ts';
import { SandboxRefusal } from '../refusal.ts';
import { parseServices } from './parse.ts';
import type { ServiceSet } from './service.ts';

/** Each host needs its own of these, so the services' directory cannot be mounted over them. */
const HOST_DIRECTORIES = ['/run', '/var/lib', '/var/log', '/etc', '/dev', '/proc', '/sys'];

/** It has no `app` tag, so no `app` selector matches it. */
const PROBE_HOST: HostGroup = { count: 1, bare: true, tags: { role: 'probe', squall: 'inject' } };

/** Throws `SandboxRefusal` if `file` is unreadable or invalid. */
export function loadServices(file: string): ServiceSet {
  const { services, problems } = parseServices(readServicesFile(file));
  if (!services) throw new SandboxRefusal(`${file} is not a valid services file.`, undefined, problems);
  const directory = realpathSync(dirname(resolve(file)));
  const hidden = HOST_DIRECTORIES.find((path) => isWithin(path, directory));
  if (hidden) {
    const message = `${file} is in ${directory}, which would hide each host's own ${hidden}.`;
    throw new SandboxRefusal(message, "Move the file to your application's directory.");
  }
  return { directory, searchPath: process.env.PATH ?? '', services };
}

function readServicesFile(file: string): SourceFile {
  try {
    return readSource(file);
  } catch (error) {
    const remedy = 'Give --services the path of a services file.';
    throw new SandboxRefusal(`Cannot read ${file}: ${(error as Error).message}`, remedy);
  }
}

/** The probe host comes first, because the planner takes the first of equally suitable hosts. */
export function listHostGroups({ services }: ServiceSet): HostGroup[] {
  const hosted = services.filter(({ managed }) => !managed);
  return [
    PROBE_HOST,
    ...hosted.map(({ name, replicas }) => ({ count: replicas, service: name, tags: { app: name, squall: 'inject' } })),
  ];
}
