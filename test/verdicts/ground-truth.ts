/** Fewer failures are requests that were in flight at a crash, unless the fault was so brief that they are this share of its requests. */
const MIN_HARMFUL_FAILURES = 3;
const MIN_HARMFUL_SHARE = 0.05;

export const hasFailed = ({ status }) => status !== 200;

/**
 * The true verdict, from the client's log and from `conditionHeld`, an observation on the target. Nothing that Squall
 * measured goes into it, except the times of the fault.
 */
export function findTrueVerdict(testCase, requests, { conditionHeld, span }) {
  if (testCase.unrelatedFailure) return 'inconclusive';
  const duringFault = requests.filter(({ startedAt }) => span && startedAt >= span.from && startedAt < span.to);
  const failedCount = requests.filter(hasFailed).length;
  if (failedCount >= MIN_HARMFUL_FAILURES || failedCount > MIN_HARMFUL_SHARE * duringFault.length) return 'failed';
  const delayedCount = duringFault.filter(({ latencyMs }) => latencyMs >= testCase.minLatencyMs).length;
  const metFault = conditionHeld || delayedCount > duringFault.length / 2 || requests.some(({ degraded }) => degraded);
  return metFault ? 'passed' : 'inconclusive';
}

/** `inconclusive` is never false. A refusal or an error gave no verdict either, and counts with it. */
export function classifyVerdict(verdict, trueVerdict) {
  if (verdict !== 'passed' && verdict !== 'failed') return 'inconclusive';
  if (verdict === trueVerdict) return 'true';
  return verdict === 'passed' ? 'false pass' : 'false fail';
}
