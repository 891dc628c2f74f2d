import { matchesWildcard, unsupported } from './service.ts';

export type Pattern = { [field: string]: Pattern | unknown[] };

export function matchesPattern(pattern: Pattern, event: unknown): boolean {
  if (Array.isArray(event)) return event.some((item) => matchesPattern(pattern, item));
  return Object.entries(pattern).every(([field, rule]) => {
    if (field === '$or') return (rule as Pattern[]).some((alternative) => matchesPattern(alternative, event));
    const value = (event as Record<string, unknown> | null | undefined)?.[field];
    if (!Array.isArray(rule)) return matchesPattern(rule, value);
    return rule.some((matcher) => [value].flat().some((item) => matchesValue(matcher, item)));
  });
}

function matchesValue(matcher: unknown, value: unknown): boolean {
  if (typeof matcher !== 'object' || matcher === null) return matcher === value;
  const [operator, operand] = Object.entries(matcher)[0] ?? [];
  switch (operator) {
    case 'exists':
      return operand === (value !== undefined && (value === null || typeof value !== 'object'));
    case 'anything-but':
      return value !== undefined && ![operand].flat().some((excluded) => matchesValue(excluded, value));
    case 'prefix':
      return typeof value === 'string' && value.startsWith(operand);
    case 'suffix':
      return typeof value === 'string' && value.endsWith(operand);
    case 'wildcard':
      return typeof value === 'string' && matchesWildcard(operand.replaceAll('?', '\\?'), value);
    default:
      throw unsupported(`"${operator}" in an event pattern`);
  }
}
