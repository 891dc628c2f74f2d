import { matching } from '../../units/index.ts';

const UNIT_TYPE = /\.(service|socket|scope|slice|timer|path|target|mount|automount|swap|device)$/;

/** No wildcards, and no leading hyphen, which systemctl would take for an option. */
export const unitName = matching(/^\w[\w:.@\\-]{0,240}$/, 'a unit name such as orders or orders.service').transform(
  (name) => (UNIT_TYPE.test(name) ? name : `${name}.service`),
);

/** `cgroups` is the text of /proc/PID/cgroup. systemd names a cgroup after its unit, in v2 and in its own v1 hierarchy. */
export function isInUnit(cgroups: string, unit: string): boolean {
  const paths = [...cgroups.matchAll(/^\d+:(?:name=systemd)?:(.*)$/gm)];
  return paths.some(([, path = '']) => path.split('/').includes(unit));
}
