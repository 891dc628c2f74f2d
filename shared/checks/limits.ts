import type { Check } from '../template/template.ts';
import { baselineLimits, type Past } from './baseline.ts';
import type { ArmedCheck, Noise } from './result.ts';
import { describeCheck, formatValue } from './words.ts';

/** Fixes a check's limits for one run. Only a `baseline` check needs the past. */
export function armCheck(check: Check, list: 'assertions' | 'postVerify', past?: Past): ArmedCheck {
  const words = describeCheck(check, list);
  if (check.kind === 'threshold') {
    return { check, words, [check.operator.startsWith('<') ? 'upper' : 'lower']: check.threshold };
  }
  if (check.kind !== 'baseline' || !past) return { check, words };
  // A post-verify check is broken by one point, so its noise is that of single points.
  const limits = baselineLimits(list === 'postVerify' ? { ...check, forMs: 0 } : check, past);
  const inForce = [
    `baseline ${formatValue(limits.baseline)}`,
    formatLimit('at least', limits.baseline, limits.lower, limits.noise.lower),
    formatLimit('at most', limits.baseline, limits.upper, limits.noise.upper),
  ];
  return { check, words: `${words} (${inForce.filter(Boolean).join(', ')})`, ...limits };
}

/** The user's limit, with the expected level and the noise limit where they differ from `baseline` and `limit`. */
function formatLimit(comparison: string, baseline: number, limit?: number, noise?: Noise): string | undefined {
  if (limit === undefined || !noise) return undefined;
  const [expected, userLimit, noiseLimit] = [noise.expected, limit, noise.limit].map(formatValue);
  const origin = expected === formatValue(baseline) ? '' : ` from an expected level of ${expected}`;
  return `${comparison} ${userLimit}${origin}${noiseLimit === userLimit ? '' : `, with noise reaching ${noiseLimit}`}`;
}
