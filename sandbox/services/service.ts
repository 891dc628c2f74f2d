import { hash } from 'node:crypto';

/** A program that a replica keeps running. */
export interface Program {
  name: string;
  command: string;
  port?: number;
}

export interface ServiceUser {
  name: string;
  uid: number;
  gid: number;
}

/** One entry of a services file, with the defaults applied. docs/sandbox.md describes each key. */
export interface Service extends Program {
  replicas: number;
  env: Record<string, string>;
  publish?: number;
  user?: ServiceUser;
  sidecars: Program[];
  diskBytes: number;
  /** If set, the service is restarted until then, however often it exits. */
  startTimeoutMs?: number;
  managed: boolean;
  alias?: string;
  relocatable: boolean;
}

export interface ServiceSet {
  /** The real path of the directory that holds the file. */
  directory: string;
  /** The caller's PATH. */
  searchPath: string;
  services: Service[];
}

/** An entry of `$SQUALL_ENDPOINTS`, which maps the name of each service and sidecar to its location. */
export interface Endpoint {
  port?: number;
  /** The DNS name, or on process-tree hosts the address of the first replica. */
  host: string;
  replicas: { id: string; address: string }[];
}

export type Endpoints = Record<string, Endpoint>;

/** A service cannot run as its file describes it. Another kind of isolation would not help. */
export class ServiceError extends Error {}

/** Omits `searchPath`, so that `up` from another shell does not replace the hosts. */
export function hashServices(serviceSet?: ServiceSet): string | undefined {
  return serviceSet && hash('sha256', JSON.stringify([serviceSet.directory, serviceSet.services]));
}

export const getDnsName = ({ name, alias = name }: Service): string => `${alias}.internal`;

export const listPrograms = (service: Service): Program[] => [service, ...service.sidecars];

export const formatUrl = ({ host, port }: Endpoint): string => `http://${host}${port === 80 ? '' : `:${port}`}`;
