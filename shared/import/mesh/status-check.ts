import { SECOND } from '../../units/index.ts';
import type { Draft } from '../draft.ts';
import type { Fields } from '../fields.ts';

/** `200` or `200-399`, with whole hundreds written as `2xx`. */
function readStatuses(criteria: Fields): string[] {
  const [, from, to = from] = /^([2-5]\d\d)(?:-([2-5]\d\d))?$/.exec(criteria.need('statusCode')) ?? [];
  if (!from || Number(from) > Number(to)) criteria.invalid('statusCode', 'must be a status or a range from 200 to 599');
  const statuses: string[] = [];
  for (let status = Number(from); status <= Number(to);) {
    const isHundred = status % 100 === 0 && status + 99 <= Number(to);
    statuses.push(isHundred ? `${status / 100}xx` : `${status}`);
    status += isHundred ? 100 : 1;
  }
  return statuses;
}

/** Adds the check as a guard, and gives how long it was to last. */
export function readStatusCheck(spec: Fields, draft: Draft): number | undefined {
  const http = spec.at(spec.choose('type', { HTTP: 'http' }, 'HTTP'));
  http.choose('method', { GET: true }, 'GET');
  if (http.need('url').includes('${')) http.reject('url', "a guard's URL cannot hold ${ as text");
  spec.choose('mode', { Synchronous: true, Continuous: true }, 'Synchronous');
  spec.skip('recordsHistoryLimit');
  if ((spec.number('successThreshold') ?? 1) > 1)
    draft.without(spec, ['successThreshold'], 'no fault waits for a number of successes');
  draft.change('The status check is a guard: the targets probe it all through the run, and a failure stops the run.');
  if (/\.svc\b/.test(http.need('url')) || /^\w+:\/\/[a-z][\w-]*(:\d+)?(\/|$)/i.test(http.need('url')))
    draft.change(
      "Guards are probed from the node, where a Service's name does not resolve. Write an address that does.",
    );
  const wanted = spec.number('intervalSeconds') ?? 10;
  if (wanted > 60) draft.change('The status check is probed every 1m, the longest interval there is.');
  draft.guards.push({
    http: http.need('url'),
    status: readStatuses(http.at('criteria')),
    everyMs: Math.min(wanted, 60) * SECOND,
    timeoutMs: (spec.number('timeoutSeconds') ?? 1) * SECOND,
    failures: spec.number('failureThreshold') ?? 3,
  });
  return spec.duration('duration');
}
