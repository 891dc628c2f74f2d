import * as z from 'zod';
import { getTargetExposure } from '../exposure.ts';
import { hostFault, Refusal } from '../fault.ts';
import type { Undo } from '../host.ts';
import { sh } from '../shell.ts';
import { ExitTracker } from './exit-tracker.ts';
import { classifyByPort } from './sockets.ts';
import { isDown, isUp, showUnits, unitsToStop } from './systemd.ts';
import { isInUnit, unitName } from './unit.ts';

/** A start replaces a stop that is still queued. A service that is slow to start is not left stopped, and one that fails is. */
function startAgain(names: string[]): Undo {
  return {
    what: `stopped units (${names.join(', ')})`,
    undo: sh`for unit in ${names}; do ! systemctl -q is-failed -- "$unit" || systemctl reset-failed -- "$unit"; done
timeout 20 systemctl start -- ${names}`,
    gone: sh`jobs=$(systemctl list-jobs --no-legend --full) || exit 1
for unit in ${names}; do
  case $(printf '%s\n' "$jobs" | grep -F -- " $unit ") in
    *' start '*) ;;
    *' stop '*) exit 1 ;;
    *) systemctl -q is-active -- "$unit" || exit 1 ;;
  esac
done`,
  };
}

export const serviceStop = hostFault({
  type: 'service-stop',
  family: 'process',
  summary:
    'Stops a systemd service, with the units that need it or would restart it, and starts them again afterwards.',
  args: z.strictObject({
    unit: unitName
      .refine((name) => name.endsWith('.service'), {
        message: 'not a service',
        params: { remedy: 'Name a .service unit.' },
      })
      .describe('The service to stop, such as "orders" or "orders.service". It must be running.'),
  }),
  disruption: 8,
  claims: ['systemd'],
  only: 'machine',
  tools: ['systemctl'],
  async setup(host, { unit }) {
    // The test that systemd's own tools make. A container may have systemctl and no systemd.
    if (!host.stat('/run/systemd/system')) {
      throw new Refusal('unsupported', 'systemd does not run on this host. Use process-kill or process-pause.');
    }
    const survey = async (): Promise<string[]> => (await unitsToStop(host, unit)).map(({ Id }) => Id);
    const describe = ([first, ...others]: string[]): string =>
      `${first} stopped${others.length > 0 ? `, with ${others.join(', ')}` : ''}`;
    let names = await survey();
    let exits = new ExitTracker(host, []);
    let last = { proven: false, measured: 'still running' };
    return {
      asked: describe(names),
      async inject() {
        // The undo must not start what someone has stopped since setup.
        names = await survey();
        const members = host.processes().filter(({ pid }) => {
          const cgroups = host.read(`/proc/${pid}/cgroup`) ?? '';
          return names.some((name) => isInUnit(cgroups, name));
        });
        exits = new ExitTracker(host, members);
        host.journal(startAgain(names));
        await host.run(['systemctl', 'stop', '--no-block', '--', ...names]);
      },
      async verify() {
        const units = await showUnits(host, names);
        const [service] = units;
        let vanished: string | undefined;
        if (service && isDown(service)) {
          last = { proven: true, measured: describe(units.filter(isDown).map(({ Id }) => Id)) };
        } else if (last.proven) vanished = `something else started ${unit}`;
        else last = { proven: false, measured: `${unit} is ${service?.ActiveState}` };
        const { exposure, processes } = exits.measure("Check the unit's KillMode, or use a longer duration.");
        // A oneshot service is active without a process.
        return {
          ...last,
          vanished,
          processes,
          exposure: exposure.eligible > 0 ? exposure : getTargetExposure(last.proven),
        };
      },
      classifyProbe: classifyByPort(() => exits.listPorts()),
      async stillDown() {
        const down = (await showUnits(host, names)).filter((one) => !isUp(one));
        return down.map(({ Id, ActiveState }) => `${Id} is ${ActiveState}`).join(', ') || undefined;
      },
    };
  },
});
