import * as z from 'zod';
import type { Exposure } from '../../protocol/exposure.ts';
import { counted } from '../../run/outcomes.ts';
import { count, flag, percentBetween } from '../../units/index.ts';
import { markPending } from '../exposure.ts';
import { hostFault, type Measurement, Refusal } from '../fault.ts';
import { type Child, type Host, type ProcessId, TICK_MS } from '../host.ts';
import { startStressNg } from './stressor.ts';

// The kernel counts CPU time in ticks, so a shorter window says little.
const MIN_WINDOW_MS = 150;
const SAMPLE_MS = 1000;

function hostTicks(host: Host): { idle: number; total: number } {
  const ticks = (host.read('/proc/stat') ?? '').split(/\s+/, 9).slice(1).map(Number);
  return { idle: (ticks[3] ?? 0) + (ticks[4] ?? 0), total: ticks.reduce((sum, one) => sum + one, 0) };
}

/** The CPU time that the target has used. A node's list of processes leaves its pods out, so only a container's is summed. */
function usedMs(host: Host): number {
  if (host.container) return host.processes().reduce((sum, { cpuMs }) => sum + cpuMs, 0);
  const { idle, total } = hostTicks(host);
  return (total - idle) * TICK_MS;
}

/** The time that the stressor's processes have spent runnable but waiting for a core. */
function getRunQueueMs(host: Host, members: ProcessId[]): number {
  return members.reduce(
    (sum, { pid }) => sum + Number(host.read(`/proc/${pid}/schedstat`)?.split(' ')[1] ?? 0) / 1e6,
    0,
  );
}

/** The load on each of `cores` that brings the target's use up to `percent` of all that it may use. */
async function loadUpTo(host: Host, percent: number, cores: number): Promise<number> {
  const [before, startedAt] = [usedMs(host), host.now()];
  await host.sleep(SAMPLE_MS);
  const capacity = host.cpuLimit ?? host.cpuCount;
  const used = (100 * Math.max(0, usedMs(host) - before)) / (host.now() - startedAt) / capacity;
  const load = Math.min(percent, ((percent - used) * capacity) / cores);
  if (load < 1)
    throw new Refusal(
      'unsupported',
      `The CPU is ${Math.min(100, used).toFixed(0)}% busy already. Ask for more than that.`,
    );
  return load;
}

export const cpuStress = hostFault({
  type: 'cpu-stress',
  family: 'resources',
  summary: 'Keeps CPU cores busy with stress-ng.',
  args: z.strictObject({
    cores: count(1, 1024).optional().describe('How many cores to load. All of them by default.'),
    load: percentBetween(1, 100).default(100).describe('How busy to keep each core, to the nearest whole percent.'),
    'top-up': flag
      .optional()
      .describe('Counts what is in use while the fault is prepared towards "load", and adds only the rest.'),
  }),
  disruption: 4,
  claims: ['cpu'],
  tools: ['stress-ng'],
  async setup(host, args, durationMs) {
    const { cores = host.cpuCount } = args;
    if (cores > host.cpuCount) {
      throw new Refusal('unsupported', `"cores" is ${cores}, and this host has ${host.cpuCount}. Ask for fewer.`);
    }
    const load = Math.round(args['top-up'] ? await loadUpTo(host, args.load, cores) : args.load);
    const ofCores = `of ${counted(cores, 'core')}`;
    let stressor: Child;
    let startedAt = 0;
    let before = hostTicks(host);
    let usedBeforeMs = 0;
    const eligible = Math.min((cores * load) / 100, host.cpuLimit ?? cores);
    const getExposure = (achievedCores: number): Exposure =>
      markPending({ affected: Math.min(eligible, Number(achievedCores.toFixed(3))), eligible, unit: 'cores' });
    let last: Measurement = { proven: false, measured: 'no CPU time yet', exposure: getExposure(0) };
    return {
      asked: `${load}% ${ofCores}`,
      async inject() {
        const options = { cpu: cores, 'cpu-load': load, 'cpu-load-slice': 20, 'cpu-method': 'loop' };
        stressor = await startStressNg(host, durationMs, options);
        startedAt = host.now();
        before = hostTicks(host);
        usedBeforeMs = usedMs(host);
      },
      async verify() {
        const exit = stressor.exit();
        if (exit) return { ...last, vanished: `stress-ng ${exit}` };
        const elapsedMs = host.now() - startedAt;
        if (elapsedMs < MIN_WINDOW_MS) return last;
        const members = stressor.members();
        const stressorMs = members.reduce((sum, { cpuMs }) => sum + cpuMs, 0);
        const share = (100 * stressorMs) / elapsedMs / cores;
        const after = hostTicks(host);
        const busy = 100 * (1 - (after.idle - before.idle) / (after.total - before.total));
        // On a host with no idle time the stressor cannot get its share, yet it competes for the CPU as asked.
        // Under a container's limit it can at best split that limit with the application.
        const { cpuLimit } = host;
        const reachable = cpuLimit ? Math.min(load, (50 * cpuLimit) / cores) : load;
        const isAtLimit = cpuLimit && stressorMs + usedMs(host) - usedBeforeMs >= 0.9 * cpuLimit * elapsedMs;
        const isCompeting = Boolean(busy >= 90 || isAtLimit) && share >= reachable / 20;
        const proven = share >= reachable / 2 || isCompeting;
        // The first window is allowed for the start of stress-ng.
        const demandCores =
          (stressorMs + getRunQueueMs(host, members)) / Math.max(MIN_WINDOW_MS, elapsedMs - MIN_WINDOW_MS);
        const setting = cpuLimit ? `under a limit of ${cpuLimit} CPU` : `with the host ${busy.toFixed(0)}% busy`;
        last = {
          proven,
          measured: `${share.toFixed(0)}% ${ofCores}, ${setting}`,
          exposure: getExposure(isCompeting ? eligible : demandCores),
        };
        return last;
      },
      classifyProbe: () => 'through',
    };
  },
});
