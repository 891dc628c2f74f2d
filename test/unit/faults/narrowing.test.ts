import { describe, expect, it } from 'vitest';
import { findProcesses, requireProcesses } from '../../../shared/faults/process/match.ts';
import { cpuStress } from '../../../shared/faults/resources/cpu-stress.ts';

describe('choosing processes', () => {
  const running = [
    ['nginx', 'nginx: master process'],
    ['tail', 'tail -f /var/log/nginx/error.log'],
    ['nginx-exporter', 'nginx-exporter'],
    ['orders-reconcil', '/opt/orders-reconciler --all'],
    ['orders-reconcil', '/opt/orders-reconciliation'],
    ['less', 'less /opt/orders-reconciler'],
  ];
  const host = { processes: () => running.map(([name, command], pid) => ({ pid, name, command })) };

  it.each([
    [{ process: 'nginx' }, [0, 1]],
    [{ program: 'nginx' }, [0]],
    [{ program: 'orders-reconciler' }, [3]],
    [{ program: 'tail', process: 'orders' }, []],
  ])('%j finds %j', (match, pids) => {
    expect(findProcesses(host, match).map(({ pid }) => pid)).toEqual(pids);
  });

  it('refuses several where one is wanted', () => {
    expect(() => requireProcesses(host, { process: 'nginx', single: true })).toThrow(/There are 2 processes/);
    expect(requireProcesses(host, { program: 'nginx', single: true })).toHaveLength(1);
  });
});

describe('topping the CPU up to 60%', () => {
  function prepare(busyCores, limits) {
    let now = 5000;
    const host = {
      ...limits,
      now: () => now,
      sleep: async (ms) => (now += ms),
      read: () => `cpu ${(now * busyCores) / 10} 0 0 ${now} 0 0 0 0`,
      processes: () => [{ pid: 9, cpuMs: limits.container ? now * busyCores : 0 }],
    };
    return cpuStress.setup(host, { load: 60, 'top-up': true }, 1000);
  }

  it.each([
    [0, { cpuCount: 4 }, '60% of 4 cores'],
    [2, { cpuCount: 4 }, '10% of 4 cores'],
    [0.1, { cpuCount: 1, cpuLimit: 0.5, container: {} }, '20% of 1 core'],
  ])('with %d cores busy of %j adds %s', async (busyCores, limits, asked) => {
    expect(await prepare(busyCores, limits)).toMatchObject({ asked });
  });

  it('is refused when more than that is in use', async () => {
    await expect(prepare(3, { cpuCount: 4 })).rejects.toThrow('The CPU is 75% busy already');
  });
});
