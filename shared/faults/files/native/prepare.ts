import type { Exposure } from '../../../protocol/exposure.ts';
import { percentBetween, text } from '../../../units/index.ts';
import { type PreparedFault, Refusal } from '../../fault.ts';
import type { Host, HostProcess } from '../../host.ts';
import { applyCoverage, type Coverage, trackCoverage } from '../../process/coverage.ts';
import { findProcesses, matchArgs, type ProcessMatch } from '../../process/match.ts';
import { requireUntraced, statusField } from '../targets.ts';
import { acquireRegion, assertCanAcquireRegion } from './allocate.ts';
import { applyPatch } from './apply.ts';
import { PatchCounters } from './counters.ts';
import { getLoadBias, imagesOf, readMappings, readSegments } from './image.ts';
import { getDisplacedCode, holds, type PatchOrder, planPatch } from './patch.ts';
import type { Action } from './stub.ts';
import { functionFinder } from './symbols.ts';
import { unpatch } from './unpatch.ts';

/** A parent that does not match can fork matching processes forever. */
const MAX_EXTRA_PASSES = 2;

export const NATIVE_TOOLS = ['nm', 'objdump', 'dd', 'od'];

export const nativeArgs = {
  function: text.describe(
    'Its name as "nm -C" shows it, such as "shop::price" or "shop::price(int)". Inlined calls are not affected.',
  ),
  library: text
    .optional()
    .describe('The library that has it, such as "libssl". By default the program, and then all of its libraries.'),
  percent: percentBetween(0.01, 100).default(100).describe('The share of calls, from 0.01% to 100%.'),
  ...matchArgs,
};

export interface NativeArgs extends ProcessMatch {
  function: string;
  library?: string;
  percent: number;
}

function obstacle(host: Host, process: HostProcess): string | undefined {
  if (process.state === 'T') return 'is stopped. Resume it first';
  if (statusField(host, process, 'Seccomp') === '1') return 'runs under strict seccomp. Use io-delay or io-error';
  if (statusField(host, process, 'x86_Thread_features')?.includes('shstk'))
    return 'has a shadow stack. Use io-delay or io-error';
  return undefined;
}

function assertUnmodified(host: Host, order: PatchOrder): void {
  if (holds(host, order, getDisplacedCode(order))) return;
  throw new Refusal(
    'unsupported',
    `In process ${order.process.pid} the function's code differs from ${order.image.path}. Remove the probe or patch that is on it.`,
  );
}

/** `done` completes "3 of 12 calls ...". */
export async function prepareNative(
  host: Host,
  args: NativeArgs,
  action: Action,
  done: string,
): Promise<PreparedFault> {
  const find = functionFinder(host, args.function.trim(), args.library?.trim());
  async function planProcess(process: HostProcess): Promise<PatchOrder[]> {
    const images = imagesOf(host, process);
    if (!images[0]) return [];
    const why = obstacle(host, process);
    if (why) throw new Refusal('unsupported', `${process.name} (${process.pid}) ${why}.`);
    // This refuses another processor before objdump is asked to read its code.
    readSegments(host, images[0]);
    const { image, site } = await find(images);
    const order = { process, image, bias: getLoadBias(host, image), site, percent: args.percent, action };
    assertUnmodified(host, order);
    return [order];
  }
  async function plan(processes: HostProcess[]): Promise<PatchOrder[]> {
    const orders: PatchOrder[] = [];
    const misses: unknown[] = [];
    const directPids = new Set(findProcesses(host, { ...args, children: false }).map(({ pid }) => pid));
    for (const process of processes) {
      try {
        orders.push(...(await planProcess(process)));
      } catch (error) {
        // Its files and memory are read through /proc/PID, so any step fails once a short-lived worker has exited.
        if (readMappings(host, process).length === 0) continue;
        // A child that cannot be patched lowers the exposure if it has the function.
        if (error instanceof Refusal && !directPids.has(process.pid)) continue;
        // A unit also holds wrappers and helpers, which do not have the function.
        if (!(error instanceof Refusal && error.code === 'no-match')) throw error;
        misses.push(error);
      }
    }
    if (orders.length > 0) return orders;
    throw misses.at(-1) ?? new Refusal('no-match', 'The matching processes have exited.');
  }
  /** Ignores the failure of `operation` if the process has exited meanwhile. */
  async function runUnlessExited({ process }: PatchOrder, operation: () => Promise<void>): Promise<void> {
    await operation().catch((error: unknown) => {
      if (readMappings(host, process).length > 0) throw error;
    });
  }
  const counters = new PatchCounters(host);
  const journalKeys = new Set<string>();
  async function patchProcess(order: PatchOrder): Promise<void> {
    const regionAddress = await acquireRegion(host, order, (address) => {
      // Forked workers have the same addresses, and one entry undoes them all.
      const key = `${order.image.identity} ${order.image.start} ${address}`;
      if (!journalKeys.has(key)) host.journal(unpatch(planPatch(host, order, address)));
      journalKeys.add(key);
    });
    if (regionAddress === undefined) return;
    const patch = planPatch(host, order, regionAddress);
    await applyPatch(host, patch);
    counters.addPatch(patch);
  }
  for (const order of await plan(requireUntraced(host, args))) {
    await runUnlessExited(order, () => assertCanAcquireRegion(host, order));
  }
  let getCoverage: () => Coverage;
  return {
    asked: `${args.percent}% of calls to ${args.function} ${done}`,
    async inject() {
      let orders = await plan(requireUntraced(host, args));
      for (let pass = 0; orders.length > 0; pass++) {
        for (const order of orders) await runUnlessExited(order, () => patchProcess(order));
        if (pass === MAX_EXTRA_PASSES) break;
        // A child that was forked before its parent was patched has not inherited the patch.
        const unpatched = findProcesses(host, args).filter((process) => counters.isPatched(process) === false);
        // One that cannot be planned lowers the exposure.
        orders = unpatched.length > 0 ? await plan(unpatched).catch(() => []) : [];
      }
      getCoverage = trackCoverage(host, args, counters.listProcesses(), (process) => counters.isPatched(process));
    },
    async verify() {
      const { calls, fired, isLive } = counters.readTotals();
      const coverage = getCoverage();
      const exposure: Exposure = {
        affected: fired,
        eligible: Math.max(calls, fired),
        unit: 'calls',
        requestedShare: args.percent / 100,
      };
      return {
        proven: fired > 0,
        measured: `${fired} of ${calls} calls ${done}`,
        exposure: applyCoverage(exposure, coverage),
        processes: coverage.programs,
        vanished: isLive ? undefined : 'the patched processes exited',
      };
    },
  };
}
