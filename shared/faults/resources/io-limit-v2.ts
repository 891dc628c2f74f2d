import { Refusal } from '../fault.ts';
import type { Cgroup, Host } from '../host.ts';
import { sh } from '../shell.ts';
import { type Direction, diskValue, entriesOf, folderOf, type IoLimit, type Rates } from './io-limit.ts';

const KEYS = { read: { limit: 'rbps=', count: 'rbytes=' }, write: { limit: 'wbps=', count: 'wbytes=' } };

/** systemd turns the controller on only where a unit asks for it. */
function enableController(host: Host, folder: string): void {
  const control = `${folder}/cgroup.subtree_control`;
  if (host.read(control)?.split(/\s/).includes('io')) return;
  // Turning it off again would wipe any setting that someone has made below it meanwhile.
  const isNeeded = sh`{ grep -qs . ${folder}/*/io.max ${folder}/*/io.latency ||
  grep -qsvx 'default 100' ${folder}/*/io.weight || grep -qsw io ${folder}/*/cgroup.subtree_control; }`;
  host.journal({
    what: `the io controller in ${control}`,
    undo: sh`${isNeeded} || echo -io >${control}`,
    gone: sh`[ ! -e ${control} ] || ${isNeeded} || { on=$(cat ${control}) && case " $on " in *' io '*) false ;; esac; }`,
  });
  host.write(control, '+io');
}

/** Limits the cgroup where it is: in v2, a process that is moved is lost to systemd or its container. */
export function limitInV2(host: Host, cgroup: Cgroup, disk: string, rates: Rates): IoLimit {
  const folder = folderOf(cgroup);
  if (cgroup.path.length === 0 || /^(squall|init\.scope)$|ssm-agent/m.test(cgroup.path.join('\n'))) {
    throw new Refusal(
      'unsupported',
      `A matching process is in the cgroup /${cgroup.path.join('/')}, which it shares with the system or the SSM Agent. Run it as a service of its own.`,
    );
  }
  const file = `${folder}/io.max`;
  const limitNow = (direction: Direction): number | undefined =>
    diskValue(host.read(file), disk, KEYS[direction].limit);
  return {
    directory: folder,
    existing: (direction) => limitNow(direction) ?? Number.POSITIVE_INFINITY,
    async apply() {
      for (const depth of cgroup.path.keys()) enableController(host, folderOf(cgroup, depth));
      for (const [direction, rate] of entriesOf(rates)) {
        const key = KEYS[direction].limit;
        // A limit that someone has changed since is theirs.
        const isOurs = sh`grep -q ${`^${disk} .*${key}${rate} `} ${file}`;
        host.journal({
          what: `the ${direction} limit on ${disk} in ${file}`,
          undo: sh`${isOurs} && echo ${`${disk} ${key}${limitNow(direction) ?? 'max'}`} >${file}`,
          gone: sh`[ ! -e ${file} ] || { ${isOurs}; [ $? = 1 ]; }`,
        });
        host.write(file, `${disk} ${key}${rate}`);
      }
    },
    isInPlace: () => entriesOf(rates).every(([direction, rate]) => limitNow(direction) === rate),
    bytes: (direction) => diskValue(host.read(`${folder}/io.stat`), disk, KEYS[direction].count) ?? 0,
  };
}
