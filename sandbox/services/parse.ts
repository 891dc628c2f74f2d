import { spawnSync } from 'node:child_process';
import { Entry } from '../../shared/template/document/entry.ts';
import { Report } from '../../shared/template/document/report.ts';
import {
  defined,
  part,
  readFields,
  readNamed,
  refuseKeys,
  required,
  value,
} from '../../shared/template/document/shape.ts';
import type { Problem } from '../../shared/template/problem.ts';
import type { SourceFile } from '../../shared/template/source-file.ts';
import {
  count,
  durationBetween,
  flag,
  HOUR,
  matching,
  port,
  SECOND,
  scalar,
  sizeBetween,
  textUpTo,
} from '../../shared/units/index.ts';
import { MAX_HOSTS, MAX_MANAGED_SERVICES } from '../hosts/identity.ts';
import { listPrograms, type Program, type Service, type ServiceUser } from './service.ts';

const MIB = 2 ** 20;
/** One host is the probe host. */
const MAX_REPLICAS = MAX_HOSTS - 1;
const DNS_LABEL = /^[a-z]([a-z0-9-]{0,61}[a-z0-9])?$/;
const DNS_LABEL_EXAMPLE = 'up to 63 lower-case letters, digits and -, starting with a letter, such as api';
const variableValue = scalar('a value, or "" for an empty one', (text) => text, {
  type: ['string', 'number', 'boolean'],
});

const programShape = {
  command: required(value(textUpTo(16_384), "What sh runs in this file's directory, in the foreground")),
  port: value(port, 'The TCP port on which it listens; "up" returns once it accepts connections'),
};

const serviceShape = {
  ...programShape,
  replicas: value(count(1, MAX_REPLICAS), 'How many hosts run it; default 1'),
  env: part({ named: { value: variableValue } }, 'Environment variables'),
  publish: value(port, "A port on the machine's loopback that leads to the replicas"),
  user: value(matching(/^\w[\w.-]*\$?$/, 'a user name such as postgres'), 'The user that runs it; default root'),
  sidecars: part({ named: { keys: programShape } }, 'More programs that each replica runs'),
  disk: value(sizeBetween(16 * MIB, 16_384 * MIB), "The size of each host's disk; default 512MiB"),
  'start-timeout': value(durationBetween(3 * SECOND, HOUR), 'How long it may take to start; default 1m'),
  managed: value(flag, 'Runs outside the hosts, where no fault reaches it, as a managed load balancer does'),
  alias: value(matching(DNS_LABEL, DNS_LABEL_EXAMPLE), 'Makes ALIAS.internal resolve to this service'),
  relocatable: value(flag, 'It listens on $SQUALL_ADDRESS and $PORT, and finds other services in $SQUALL_ENDPOINTS'),
};

export const servicesShape = {
  services: required(part({ named: { keys: serviceShape } }, 'The services, by name')),
};

/** Returns the services of `source`, or every problem in it. */
export function parseServices(source: SourceFile): { services?: Service[]; problems: Problem[] } {
  const report = new Report(source);
  const [tree = { offset: 0, value: null }, second] = report.documents;
  if (second) new Entry(report, second).fail('a services file is one document', 'Remove the line of ---.');
  const hasSyntaxError = report.documents.length === 0 && report.errors.length > 0;
  const services = hasSyntaxError ? [] : readServices(readFields(new Entry(report, tree), servicesShape).services);
  return report.errors.length === 0 ? { services, problems: [] } : { problems: report.problems(report.errors) };
}

function readServices(entry: Entry): Service[] {
  const services = Object.values(readNamed(entry, readService));
  if (entry.present && services.length === 0)
    entry.fail('no service is defined', 'Add one, such as api: { command: node app.js, port: 9000 }.');
  const hosted = services.filter(({ managed }) => !managed);
  const replicaCount = hosted.reduce((sum, { replicas }) => sum + replicas, 0);
  if (replicaCount > MAX_REPLICAS)
    entry.fail(`the services have ${replicaCount} replicas in all`, `Use ${MAX_REPLICAS} or fewer.`);
  const managedCount = services.length - hosted.length;
  if (managedCount > MAX_MANAGED_SERVICES)
    entry.fail(`${managedCount} services are managed`, `Use ${MAX_MANAGED_SERVICES} or fewer.`);

  const names = new Set(services.map(({ name }) => name));
  for (const [index, service] of services.entries()) {
    for (const key of ['publish', 'alias'] as const) {
      const owner = services.slice(0, index).find((other) => service[key] && other[key] === service[key]);
      if (owner) entry.at(service.name).at(key).fail(`service ${owner.name} has the same ${key}`, 'Choose another.');
    }
    for (const { name } of service.sidecars) {
      const sidecar = entry.at(service.name).at('sidecars').at(name);
      if (names.has(name)) sidecar.failKey('a service or another sidecar has this name', 'Rename it.');
      names.add(name);
    }
  }
  return services;
}

function readService(entry: Entry, name: string): Service {
  checkName(entry, name);
  const fields = readFields(entry, serviceShape);
  if (fields.publish && !entry.has('port'))
    entry.at('publish').fail('publish needs a port to lead to', 'Add "port", on which the service listens.');
  if (fields.managed) refuseKeys(entry, ['replicas', 'user', 'disk'], 'a managed service has no host');
  const service = defined<Service>({
    name,
    command: fields.command ?? '',
    port: fields.port,
    replicas: fields.replicas ?? 1,
    env: readNamed(fields.env, readVariable),
    publish: fields.publish,
    user: fields.user === undefined ? undefined : resolveUser(entry.at('user'), fields.user),
    sidecars: Object.values(readNamed(fields.sidecars, readSidecar)),
    diskBytes: fields.disk ?? 512 * MIB,
    startTimeoutMs: fields['start-timeout'],
    managed: fields.managed ?? false,
    alias: fields.alias,
    relocatable: fields.relocatable ?? false,
  });
  const ports = listPrograms(service).flatMap((program) => program.port ?? []);
  if (new Set(ports).size < ports.length)
    fields.sidecars.fail('two programs of this service have the same port', 'Give each its own.');
  return service;
}

function readSidecar(entry: Entry, name: string): Program {
  checkName(entry, name);
  const { command = '', port } = readFields(entry, programShape);
  return defined({ name, command, port });
}

function checkName(entry: Entry, name: string): void {
  if (!DNS_LABEL.test(name)) entry.failKey('the name is not a DNS label', `Write ${DNS_LABEL_EXAMPLE}.`);
}

function readVariable(entry: Entry, name: string): string | undefined {
  if (!/^[A-Za-z_]\w*$/.test(name))
    entry.failKey('not a variable name', 'Write letters, digits and _, such as DATABASE_HOST: db.internal.');
  if (entry.text?.includes('\0')) entry.fail('a variable cannot contain a NUL character', 'Remove it.');
  return entry.parse(variableValue);
}

/** Hosts share the machine's user database. */
function resolveUser(entry: Entry, user: string): ServiceUser | undefined {
  const [name, uid, gid] = ['-un', '-u', '-g'].map((option) =>
    spawnSync('id', [option, '--', user], { encoding: 'utf8' }).stdout?.trim(),
  );
  if (!name || !uid || !gid) return entry.fail('this machine has no such user', 'Name a user from /etc/passwd.');
  return { name, uid: Number(uid), gid: Number(gid) };
}
