import { Refusal } from '../../fault.ts';
import type { Host } from '../../host.ts';
import { sh } from '../../shell.ts';
import { addFilters, type Detour } from './detour.ts';

/** As `tc -json -statistics qdisc show` gives it. */
export interface QueueState {
  kind: string;
  options: Record<string, unknown>;
  bytes: number;
  packets: number;
  drops: number;
  overlimits: number;
  qlen: number;
}

const MODULES: [command: RegExp, modules: string][] = [
  [/ netem /, 'sch_netem'],
  [/ tbf /, 'sch_tbf'],
  [/ clsact$/, 'sch_ingress'],
  [/ connmark /, 'act_connmark or cls_u32'],
  [/ skbedit /, 'act_skbedit or act_mirred'],
  [/ mirred /, 'act_mirred, or cls_u32 with mark matching'],
];

/** Tries the commands in a network namespace that ends with them, to learn what the kernel lacks. */
export async function rehearse(host: Host, queues: string[], qdisc: string, detours: Detour[]): Promise<void> {
  // Loaded on demand, the module would add two interfaces of its own to the host.
  if (host.has('modprobe')) await host.run(['modprobe', 'ifb', 'numifbs=0'], { mayFail: true });
  const commands = [
    ...queues.map((name) => `qdisc add dev ${name} root ${qdisc}`),
    'qdisc add dev lo clsact',
    ...detours.flatMap((detour, index) => addFilters({ ...detour, device: 'lo' }, 10 * index + 1)),
  ];
  const script = 'for name; do ip link add "$name" type ifb || exit; done; exec tc -batch -';
  const input = `${commands.join('\n')}\n`;
  const { code, stderr } = await host.run(['unshare', '--net', 'sh', '-c', script, 'sh', ...queues], {
    input,
    mayFail: true,
  });
  if (code === 0) return;
  const failed = commands[Number(/Command failed -:(\d+)/.exec(stderr)?.[1]) - 1] ?? '';
  const missing = MODULES.find(([command]) => command.test(failed))?.[1] ?? 'ifb';
  throw new Refusal(
    'unsupported',
    `This host's kernel lacks ${missing} (${stderr.split('\n')[0]}). ` +
      'Install its extra modules, such as kernel-modules-extra or linux-modules-extra.',
  );
}

function journalInterface(host: Host, name: string): void {
  host.journal({
    what: `the interface ${name}`,
    undo: sh`ip link del ${name}`,
    gone: sh`links=$(ip -o link show) && case $links in *${name}*) false ;; esac`,
  });
}

/** Each queue is an interface of the fault's own, so that deleting it is its whole undo. */
export async function createQueues(host: Host, queues: string[]): Promise<void> {
  for (const name of queues) journalInterface(host, name);
  await host.run(['ip', '-batch', '-'], { input: queues.map((name) => `link add ${name} up type ifb\n`).join('') });
}

/** The queues, and how many packets the paths have led to them. Undefined when a part is missing. */
export async function readQueues(
  host: Host,
  queues: string[],
  paths: (Detour & { queue: string })[],
): Promise<{ states: QueueState[]; packets: number } | undefined> {
  const input = [
    ...queues.map((name) => `qdisc show dev ${name}\n`),
    ...paths.map(({ device, side }) => `filter show dev ${device} ${side}\n`),
  ].join('');
  const { code, stdout } = await host.run(['tc', '-json', '-statistics', '-batch', '-'], { input, mayFail: true });
  const answers = stdout.split(/(?<=\])\n(?=\[)/);
  // tc's JSON for filters is not always valid.
  const counts = paths.map(({ queue }, index) => {
    const action = answers[queues.length + index]?.split(`"to_dev":"${queue}"`)[1];
    return Number(action?.match(/"packets":(\d+)/)?.[1]);
  });
  const packets = counts.reduce((sum, count) => sum + count, 0);
  if (code !== 0 || Number.isNaN(packets)) return undefined;
  return { states: answers.slice(0, queues.length).map((answer) => JSON.parse(answer)[0]), packets };
}
