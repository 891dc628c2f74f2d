import type { Cgroup, Host, ProcessId } from '../host.ts';
import { sh } from '../shell.ts';
import { type Direction, diskValue, entriesOf, folderOf, type IoLimit, type Rates } from './io-limit.ts';

const LIMIT_FILES = ['read_bps', 'write_bps', 'read_iops', 'write_iops'].map((name) => `blkio.throttle.${name}_device`);
const rateFile = (direction: Direction): string => `blkio.throttle.${direction}_bps_device`;

/** Moves the processes into a new cgroup under their own, whose limits are never touched. */
export function limitInV1(host: Host, cgroup: Cgroup, members: ProcessId[], disk: string, rates: Rates): IoLimit {
  const home = folderOf(cgroup);
  const own = `${home}/squall-${host.stepName}`;
  const limitIn = (folder: string, direction: Direction): number =>
    diskValue(host.read(`${folder}/${rateFile(direction)}`), disk, '') ?? Number.POSITIVE_INFINITY;
  return {
    directory: own,
    existing: (direction) => limitIn(home, direction),
    async apply() {
      host.journal({
        what: `the cgroup ${own}`,
        // Lifting the limit lets go of what is queued. Processes that were forked meanwhile move back too.
        undo: sh`for file in ${entriesOf(rates).map(([direction]) => rateFile(direction))}; do echo ${disk} 0 >${own}/"$file"; done
for _ in 1 2 3 4 5 6 7 8; do
  [ -d ${own} ] || break
  for pid in $(cat ${own}/cgroup.procs); do echo "$pid" >${home}/cgroup.procs; done
  rmdir ${own} || sleep 0.1
done`,
        gone: sh`[ ! -e ${own} ]`,
      });
      await host.run(['mkdir', own]);
      // In v1 a cgroup does not inherit these, so the processes would escape the limits that they have.
      for (const file of LIMIT_FILES) {
        for (const line of host.read(`${home}/${file}`)?.match(/.+/g) ?? []) host.write(`${own}/${file}`, line);
      }
      for (const [direction, rate] of entriesOf(rates)) host.write(`${own}/${rateFile(direction)}`, `${disk} ${rate}`);
      for (const member of members) {
        try {
          if (host.status(member)) host.write(`${own}/cgroup.procs`, String(member.pid));
        } catch (error) {
          // A short-lived child can exit between the check and the write.
          if (host.status(member)) throw error;
        }
      }
    },
    isInPlace: () =>
      Boolean(host.read(`${own}/cgroup.procs`)) &&
      entriesOf(rates).every(([direction, rate]) => limitIn(own, direction) === rate),
    bytes(direction) {
      const label = direction === 'read' ? 'Read ' : 'Write ';
      return diskValue(host.read(`${own}/blkio.throttle.io_service_bytes`), disk, label) ?? 0;
    },
  };
}
