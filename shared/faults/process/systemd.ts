import { Refusal } from '../fault.ts';
import type { Host } from '../host.ts';

/** The units that systemd stops along with a unit, and the sockets and timers that would start it again. */
const TIES = ['RequiredBy', 'RequisiteOf', 'BoundBy', 'ConsistsOf', 'PropagatesStopTo', 'TriggeredBy'] as const;
const FACTS = ['Id', 'LoadState', 'ActiveState', 'MainPID', 'CanStart', 'CanStop', 'Transient'] as const;

export type Unit = Record<(typeof TIES)[number] | (typeof FACTS)[number], string>;

/** Without these the host could not be reached, or the undo could not run. */
const LIFELINE =
  /ssm-agent|^(dbus(-broker)?|NetworkManager|network|networking|systemd-(networkd|resolved|journald|udevd)|dhclient.*|dhcpcd)\.\w+$|^(sysinit|basic|multi-user)\.target$/;

export async function showUnits(host: Host, names: string[]): Promise<Unit[]> {
  const { stdout } = await host.run(['systemctl', 'show', `--property=${[...FACTS, ...TIES]}`, '--', ...names]);
  const fields = (block: string): string[][] => [...block.matchAll(/^(\w+)=(.*)$/gm)].map((line) => line.slice(1));
  const blocks = stdout.trim().split('\n\n');
  return blocks.map((block) => Object.fromEntries(fields(block)));
}

export function isUp({ ActiveState }: Unit): boolean {
  return ActiveState === 'active' || ActiveState === 'reloading';
}

export function isDown({ ActiveState }: Unit): boolean {
  return ActiveState === 'inactive' || ActiveState === 'failed';
}

/** systemctl puts quotes around a name that has a backslash, and doubles the backslash. */
function tiesOf(unit: Unit): string[] {
  const names = TIES.flatMap((tie) => unit[tie]?.match(/\S+/g) ?? []);
  return names.map((name) => (name.startsWith('"') ? name.slice(1, -1).replaceAll('\\\\', '\\') : name));
}

function obstacle(host: Host, unit: Unit): string | undefined {
  const pid = Number(unit.MainPID ?? 0);
  const isOffLimits = pid > 0 && !host.processes().some((one) => one.pid === pid) && host.stat(`/proc/${pid}`);
  if (LIFELINE.test(unit.Id) || isOffLimits) return 'Squall needs to reach the host and undo the fault';
  if (unit.Transient === 'yes') return 'is transient, so systemd would forget it once stopped';
  if (unit.LoadState !== 'loaded' || unit.CanStart !== 'yes') return 'could not be started again';
  return unit.CanStop === 'yes' ? undefined : 'refuses to be stopped by hand';
}

/** The running units that stopping this one takes down, itself first. Refuses unless all can safely come back. */
export async function unitsToStop(host: Host, name: string): Promise<Unit[]> {
  const [first] = await showUnits(host, [name]);
  if (!first || !isUp(first)) {
    const state = first?.LoadState === 'not-found' ? 'does not exist' : `is ${first?.ActiveState}, not running`;
    throw new Refusal('no-match', `The unit ${name} ${state}. Compare with "systemctl list-units" on the host.`);
  }
  const units = [first];
  const seen = new Set([first.Id]);
  for (const unit of units) {
    const why = obstacle(host, unit);
    if (why) {
      const subject = unit === first ? `${name} is a unit that` : `Stopping ${name} would also stop ${unit.Id}, which`;
      throw new Refusal('unsupported', `${subject} ${why}. Choose another unit, or use process-pause.`);
    }
    const tied = [...new Set(tiesOf(unit))].filter((id) => !seen.has(id));
    for (const id of tied) seen.add(id);
    if (tied.length > 0) units.push(...(await showUnits(host, tied)).filter((one) => !isDown(one)));
  }
  return units;
}
