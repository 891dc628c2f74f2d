import { describe, expect, it } from 'vitest';
import { applyCoverage, trackCoverage } from '../../../shared/faults/process/coverage.ts';
import { findProcesses, requireProcesses } from '../../../shared/faults/process/match.ts';
import { processKill } from '../../../shared/faults/process/process-kill.ts';
import { processPause } from '../../../shared/faults/process/process-pause.ts';
import { getAmountExposure, MIB, shareOf } from '../../../shared/faults/resources/amount.ts';

/** A master with one worker, which forks another just before its first SIGSTOP arrives. */
function createHost() {
  const processes = new Map();
  const journaledPids: number[] = [];
  const addProcess = (pid: number, parent: number, name: string) =>
    processes.set(pid, { pid, parent, name, command: name, startTime: pid, state: 'S' });
  addProcess(10, 1, 'master');
  addProcess(11, 10, 'worker');
  addProcess(20, 1, 'other');
  const host = {
    timeMs: 0,
    now: () => host.timeMs,
    processes: () => [...processes.values()].map((process) => ({ ...process })),
    status: ({ pid }) => processes.get(pid),
    ports: (targets) => new Map(targets.map(({ pid }) => [pid, pid === 11 ? [8080] : []])),
    journal: ({ signalFirst }) => journaledPids.push(...signalFirst.to.map(({ pid }) => pid)),
    signal({ pid }, signal) {
      if (signal === 'SIGKILL') return processes.delete(pid);
      if (signal !== 'SIGSTOP') return processes.has(pid);
      expect(journaledPids).toContain(pid);
      if (pid === 11) addProcess(12, 11, 'worker');
      processes.get(pid).state = 'T';
      return true;
    },
  };
  return { host, processes, addProcess };
}

describe('process trees', () => {
  it('A7: match with their descendants, and count as one for "single"', () => {
    const { host } = createHost();
    expect(requireProcesses(host, { program: 'master', single: true }).map(({ pid }) => pid)).toEqual([10, 11]);
    expect(findProcesses(host, { program: 'master', children: false }).map(({ pid }) => pid)).toEqual([10]);
  });

  it.each([
    ['process-pause', processPause],
    ['process-kill', processKill],
  ])('A7: %s reaches a child that is forked during the injection', async (_, fault) => {
    const { host, processes } = createHost();
    Object.assign(host, { read: () => '', has: () => false });
    const prepared = await fault.setup(host, { program: 'master', signal: 'KILL' }, 1000);
    await prepared.inject();
    expect([...processes.values()].filter(({ state }) => state !== 'T').map(({ pid }) => pid)).toEqual([20]);
    expect((await prepared.verify()).exposure.eligible).toBe(3);
    const classify = (localPort: number) => prepared.classifyProbe({ localPort, remoteAddress: '10.0.0.1' });
    expect([classify(8080), classify(9090)]).toEqual(['through', undefined]);
  });

  it('lower the share once a matching process is missed in two consecutive scans', () => {
    const { host, addProcess } = createHost();
    const match = { program: 'worker' };
    const getCoverage = trackCoverage(host, match, findProcesses(host, match), ({ pid }) => pid === 11);
    const scanEligible = () => {
      host.timeMs += 1000;
      return applyCoverage({ affected: 50, eligible: 50, unit: 'calls' }, getCoverage()).eligible;
    };
    addProcess(13, 10, 'worker');
    expect([scanEligible(), scanEligible()]).toEqual([50, 100]);
  });
});

describe('an amount that the headroom reduces', () => {
  it.each([
    [{ size: 500 * MIB }, 10, 40, 500],
    [{ percent: 100 }, 10, 40, 40],
    [{ percent: 100 }, 30, 20, 50],
  ])('%j with %d MiB of headroom is %d of %d MiB', (amount, headroomMib, affectedMib, eligibleMib) => {
    const share = shareOf('Disk', { totalBytes: 200 * MIB, availableBytes: 50 * MIB }, amount, headroomMib * MIB);
    const exposure = getAmountExposure(share, share.bytes);
    expect(exposure).toMatchObject({ affected: affectedMib * MIB, eligible: eligibleMib * MIB });
  });
});
