import * as z from 'zod';
import { choice } from '../../units/index.ts';
import { hostFault } from '../fault.ts';
import { ExitTracker } from './exit-tracker.ts';
import { countProcesses, describeMatch, findProcesses, matchArgs, requireMatcher, requireProcesses } from './match.ts';
import { classifyByPort, listTcpPorts } from './sockets.ts';
import { stopProcessTrees } from './stop-tree.ts';

const SIGNAL_NUMBERS = { KILL: 9, TERM: 15, INT: 2, HUP: 1, QUIT: 3, ABRT: 6, SEGV: 11 };
type Signal = keyof typeof SIGNAL_NUMBERS;
const SIGNALS = Object.keys(SIGNAL_NUMBERS) as Signal[];
const SPELLINGS = SIGNALS.flatMap((name) => [`SIG${name}`, SIGNAL_NUMBERS[name]].map((other) => [other, name]));

// From here up the kernel picks ports, so a restarted process gets different ones.
const FIRST_EPHEMERAL_PORT = 32768;

export const processKill = hostFault({
  type: 'process-kill',
  family: 'process',
  summary: 'Kills the matching processes and their children once. The run fails unless something brings them back.',
  args: z
    .strictObject({
      ...matchArgs,
      signal: choice<Signal>(SIGNALS, Object.fromEntries(SPELLINGS)).default('KILL').describe('The signal to send.'),
    })
    .superRefine(requireMatcher),
  disruption: 8,
  defaultDurationMs: 10_000,
  claims: [],
  tools: [],
  async setup(host, args) {
    const targets = requireProcesses(host, args);
    const ports = listTcpPorts(host, targets).filter((port) => port < FIRST_EPHEMERAL_PORT);
    let exits = new ExitTracker(host, []);
    return {
      asked: `${countProcesses(targets.length)} ended by SIG${args.signal}`,
      async inject() {
        // Stopped first, so that none forks a child that the signal would miss.
        const { matched, stopped } = await stopProcessTrees(host, args);
        const targets = matched.filter((target) => host.status(target));
        exits = new ExitTracker(host, targets);
        // Children first: the kernel sends SIGHUP to a stopped process group whose parent exits.
        for (const target of targets.toReversed()) host.signal(target, `SIG${args.signal}`);
        for (const target of stopped.toReversed()) host.signal(target, 'SIGCONT');
      },
      async verify() {
        const measurement = exits.measure('Use "signal: KILL", or a longer duration.');
        const { affected } = measurement.exposure;
        return { ...measurement, proven: affected > 0, measured: `${countProcesses(affected)} ended` };
      },
      classifyProbe: classifyByPort(() => exits.listPorts()),
      async stillDown() {
        const running = findProcesses(host, args);
        if (running.length === 0) return `there is no process ${describeMatch(args)}`;
        if (ports.length === 0) return undefined;
        const open = listTcpPorts(host, running);
        const shut = ports.filter((port) => !open.includes(port));
        return shut.length > 0 ? `port ${shut.join(', ')} is still shut` : undefined;
      },
    };
  },
});
