import * as z from 'zod';
import type { Exposure } from '../../protocol/exposure.ts';
import { hostFault, Refusal } from '../fault.ts';
import type { HostProcess } from '../host.ts';
import { type Coverage, formatMissRemedy, trackCoverage } from './coverage.ts';
import { countProcesses, describeMatch, matchArgs, requireMatcher, requireProcesses } from './match.ts';
import { classifyByPort, createInputDetector, listTcpPorts } from './sockets.ts';
import { isRunning, isSuspended, stopProcessTrees } from './stop-tree.ts';

function getIdleExposure(exposure: Exposure, ports: number[]): Exposure {
  const remedy = `Nothing was sent to the paused processes, which listen on port ${ports.slice(0, 10).join(', ')}. Send requests during the fault with "traffic", or pause a server that is in use.`;
  return { ...exposure, affected: 0, excluded: exposure.affected, remedy };
}

export const processPause = hostFault({
  type: 'process-pause',
  family: 'process',
  summary: 'Freezes the matching processes and their children with SIGSTOP, and resumes them afterwards.',
  args: z.strictObject(matchArgs).superRefine(requireMatcher),
  disruption: 7,
  claims: [],
  tools: [],
  async setup(host, args) {
    let targets: HostProcess[] = requireProcesses(host, args).filter((process) => isRunning(host, process));
    if (targets.length === 0) {
      throw new Refusal('no-match', `Every process ${describeMatch(args)} is already stopped. Resume it first.`);
    }
    let ports: number[] = [];
    let getCoverage: () => Coverage;
    let detectInput: () => Promise<boolean>;
    let [maxStoppedCount, resumedCount, hasInput] = [0, 0, false];
    return {
      asked: `${countProcesses(targets.length)} stopped`,
      async inject() {
        targets = (await stopProcessTrees(host, args)).stopped;
        ports = listTcpPorts(host, targets);
        detectInput = createInputDetector(host, targets, ports);
        const pids = new Set(targets.map(({ pid }) => pid));
        getCoverage = trackCoverage(host, args, targets, ({ pid, state }) => pids.has(pid) || state === 'T');
      },
      async verify() {
        const alive = targets.filter((target) => host.status(target));
        const stoppedCount = alive.filter((target) => host.status(target)?.state === 'T').length;
        maxStoppedCount = Math.max(maxStoppedCount, stoppedCount);
        const isOver = alive.length === 0 || (stoppedCount === 0 && maxStoppedCount > 0);
        if (!isOver) resumedCount = alive.filter((target) => !isSuspended(host, target)).length;
        hasInput ||= await detectInput();
        const { missedCount, programs } = getCoverage();
        const resumedRemedy = `Something else resumed ${countProcesses(resumedCount)}. Find what sends SIGCONT.`;
        const exposure: Exposure = {
          affected: targets.length - resumedCount,
          eligible: targets.length + missedCount,
          unit: 'processes',
          remedy: missedCount > 0 ? formatMissRemedy(missedCount) : resumedCount > 0 ? resumedRemedy : undefined,
        };
        return {
          proven: maxStoppedCount > 0,
          measured: `${countProcesses(maxStoppedCount)} stopped`,
          exposure: hasInput || ports.length === 0 ? exposure : getIdleExposure(exposure, ports),
          hasWaitingCallers: hasInput,
          processes: programs,
          vanished: isOver ? 'the processes exited, or something else resumed them' : undefined,
        };
      },
      classifyProbe: classifyByPort(() => ports),
    };
  },
});
