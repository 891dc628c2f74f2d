import { readinessWords } from '../kubernetes/readiness.ts';
import type { Check, Guard, Operator } from '../template/template.ts';
import { formatDuration } from '../units/duration.ts';

export const OPERATOR_WORDS: Record<Operator, string> = {
  '<': 'below',
  '<=': 'at most',
  '>': 'above',
  '>=': 'at least',
};

/** A measured value, to four digits but never short of a whole number. */
export function formatValue(value: number): string {
  return String(Math.abs(value) >= 1000 ? Math.round(value) : Number(value.toPrecision(4)));
}

function deviationWords({ direction, deviation }: { direction: string; deviation: number }): string {
  const percent = `${formatValue(deviation * 100)}%`;
  return direction === 'either' ? `within ${percent} of` : `at most ${percent} ${direction}`;
}

function condition(check: Check): string {
  switch (check.kind) {
    case 'threshold':
      return `${check.metric} is ${OPERATOR_WORDS[check.operator]} ${check.threshold}`;
    case 'baseline':
      return `${check.metric} is ${deviationWords(check)} its baseline`;
    case 'control':
      return `${check.metric} on the faulted hosts is ${deviationWords(check)} the untouched ones`;
    case 'alarm':
      return check.ready ? readinessWords(check.ready) : `the alarm ${check.alarm} is OK`;
  }
}

export function describeCheck(check: Check, list: 'assertions' | 'postVerify' = 'assertions'): string {
  const healthy = `healthy while ${condition(check)}`;
  if (check.forMs === 0) return healthy;
  const length = formatDuration(check.forMs);
  return list === 'postVerify' ? `${healthy}, for ${length} on end` : `${healthy}; a lapse of ${length} is a breach`;
}

/** A class that is listed whole is written as in a template, such as 2xx. */
function formatStatuses(statuses: number[]): string {
  const classes = Map.groupBy(statuses, (status) => Math.floor(status / 100));
  return [...classes]
    .flatMap(([digit, members]) => (members.length === 100 ? `${digit}xx` : members.map(String)))
    .join(' or ');
}

export function describeGuard(guard: Guard): string {
  const failures = guard.failures === 1 ? 'one failure ends' : `${guard.failures} failures in a row end`;
  const pace = `probed every ${formatDuration(guard.everyMs)}, ${failures} the fault`;
  if (guard.kind === 'tcp') return `healthy while ${guard.host}:${guard.port} accepts connections; ${pace}`;
  const request = guard.method && guard.method !== 'GET' ? `${guard.method} ${guard.url}` : guard.url;
  const answer = [
    guard.statuses && `with status ${formatStatuses(guard.statuses)}`,
    guard.bodyContains !== undefined && `containing ${JSON.stringify(guard.bodyContains)}`,
    `within ${formatDuration(Math.min(guard.maxLatencyMs ?? guard.timeoutMs, guard.timeoutMs))}`,
  ];
  return `healthy while ${request} answers ${answer.filter(Boolean).join(' ')}; ${pace}`;
}
