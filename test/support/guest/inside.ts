import { createReadStream, createWriteStream, mkdirSync, openSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { UNITS } from '../../../sandbox/hosts/cgroups.ts';
import { serveControl } from '../../../sandbox/hosts/control.ts';
import { nameHosts } from '../../../sandbox/hosts/identity.ts';
import { launchSupervisor } from '../../../sandbox/hosts/launch.ts';
import { type Machine, RUN_AS_CHILD, spawnGroup } from '../../../sandbox/hosts/machine.ts';
import { SandboxHost } from '../../../sandbox/hosts/sandbox-host.ts';
import { seedRuntime } from '../../../sandbox/hosts/seed-runtime.ts';
import { SYSTEM_PATH } from '../../../sandbox/hosts/tools.ts';
import { Channel } from './channel.ts';

// The program that the guest runs. It offers the guest itself, and the sandbox's hosts, on the sandbox's own protocol.

const [dir = ''] = process.argv.slice(2);
const { hosts, awsPort } = JSON.parse(readFileSync(join(dir, 'settings.json'), 'utf8'));
const JOIN_UNIT = '[ -d "$1" ] || mkdir -p "$1"; echo 0 >"$1/cgroup.procs"; shift';

async function offerGuest(): Promise<void> {
  const own = join(dir, 'machine');
  const machine: Machine = {
    stateDir: '/var/lib/squall',
    programs: { outside: own, inside: own },
    boot: async () => {},
    halt: async () => {},
    setLink: async () => {},
    spawn(unit, argv, env) {
      const script = `${JOIN_UNIT}; ${RUN_AS_CHILD}`;
      const cgroup = `/sys/fs/cgroup/${UNITS[unit]}`;
      // Kernel threads come and go, so ps must leave them out of a snapshot.
      return spawnGroup(['sh', '-c', script, 'sh', cgroup, ...argv], {
        PATH: SYSTEM_PATH,
        LIBPROC_HIDE_KERNEL: '1',
        ...env,
      });
    },
  };
  mkdirSync(join(own, 'ssm'));
  seedRuntime(machine.stateDir);
  const [identity] = nameHosts({ groups: [{ count: 1, bare: true }], isolation: 'processes', token: '0000' });
  const host = new SandboxHost(identity, machine, 'namespaces', () => {});
  await host.act('start');
  const status = { pid: process.pid, isolation: 'namespaces' as const, cgroups: true, awsHost: '127.0.0.1' };
  await serveControl(own, { hosts: [host], status, forward: async () => {} });
}

const port = openSync(`/dev/${readdirSync('/dev').find((name) => name.startsWith('vport'))}`, 'r+');
const channel = new Channel('inside', createReadStream('', { fd: port }), createWriteStream('', { fd: port }));
await channel.lead(join(dir, 'aws.sock'));
await channel.lead(join(dir, 'aws.sock'), { host: '127.0.0.1', port: awsPort });
await offerGuest();
if (hosts > 0)
  await launchSupervisor(dir, { groups: [{ count: hosts, bare: true }], isolation: 'namespaces', awsPort });
channel.startHeartbeat();
