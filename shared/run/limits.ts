import type { Policy } from '../policy/policy.ts';
import { shareOf } from '../targets/sample.ts';
import { clusterOfService, serviceOf, type Target, withEvicted } from '../targets/target.ts';
import type { Template } from '../template/template.ts';
import { formatDuration } from '../units/duration.ts';
import { counted } from './outcomes.ts';
import type { LimitUse, Plan } from './run.ts';

export type Counts = Record<string, number>;

export function countByApp(targets: Pick<Target, 'app' | 'pod'>[]): Counts {
  return Object.fromEntries([...Map.groupBy(targets, serviceOf)].map(([app, hosts]) => [app, hosts.length]));
}

export function countOf(counts: Counts, name: string): number {
  return Object.hasOwn(counts, name) ? (counts[name] ?? 0) : 0;
}

/** What the run adds to the limits. Observing and `noop` hurt nothing, so they add nothing. */
export function faultedCounts(spec: Template, targets: Target[]): Counts {
  const harmless = spec.mode === 'observe' || spec.steps.flat().every(({ type }) => type === 'noop');
  return harmless ? {} : countByApp(withEvicted(targets));
}

function total(counts: Counts): number {
  return Object.values(counts).reduce((sum, count) => sum + count, 0);
}

/** `of` gives what the share is taken of, and in which cluster, if it is made of pods. */
function share(
  name: string,
  of: { words: string; cluster?: string; size: number },
  percent: number,
  mine: number,
  others: number,
): LimitUse {
  const most = shareOf(of.size, percent);
  const besides = others > 0 ? `, besides ${others} in other runs or in quarantine` : '';
  const words = `${mine} of ${counted(of.size, of.cluster ? 'pod' : 'host')} of ${of.words}${besides}; at most ${most} (${percent}%)`;
  return { name, words, exceeded: mine + others > most };
}

/** How the run stands against each limit, together with what `others` hold. */
export function limitUses(
  { limits }: Policy,
  spec: Template,
  plan: Pick<Plan, 'targets' | 'serviceSizes' | 'fleetSize' | 'clusterSizes'>,
  others: Counts[] = [],
): LimitUse[] {
  const mine = faultedCounts(spec, plan.targets);
  const longest = Math.max(...spec.steps.flat().map(({ durationMs }) => durationMs));
  const duration: LimitUse = {
    name: 'fault-duration',
    words: `${formatDuration(longest)}; at most ${formatDuration(limits.faultDurationMs)}`,
    exceeded: longest > limits.faultDurationMs,
  };
  if (total(mine) === 0) return [duration];
  const sumOfOthers = (count: (counts: Counts) => number): number => others.reduce((sum, one) => sum + count(one), 0);
  return [
    {
      name: 'targets-per-run',
      words: `${counted(total(mine), 'target')}; at most ${limits.targetsPerRun}`,
      exceeded: total(mine) > limits.targetsPerRun,
    },
    ...Object.entries(mine).map(([service, count]) => {
      const of = {
        words: service || 'no app',
        cluster: clusterOfService(service),
        size: countOf(plan.serviceSizes, service),
      };
      return share(
        'service-percent',
        of,
        limits.servicePercent,
        count,
        sumOfOthers((counts) => countOf(counts, service)),
      );
    }),
    // The hosts are one fleet, and each cluster's pods another.
    ...[...new Set(Object.keys(mine).map(clusterOfService))].map((cluster) => {
      const within = (counts: Counts): number =>
        total(Object.fromEntries(Object.entries(counts).filter(([service]) => clusterOfService(service) === cluster)));
      const size = cluster ? countOf(plan.clusterSizes ?? {}, cluster) : plan.fleetSize;
      const of = { words: cluster ? `the cluster ${cluster}` : 'the fleet', cluster, size };
      return share('fleet-percent', of, limits.fleetPercent, within(mine), sumOfOthers(within));
    }),
    duration,
  ];
}
