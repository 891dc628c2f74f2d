import { expect, test } from 'vitest';
import { diagnose } from '../../../cli/diagnose.ts';
import { DAY } from '../../../shared/units/duration.ts';

const host = { id: 'i-1', app: 'orders', online: true, quarantined: false, faults: ['noop'] };
const healthy = {
  now: DAY,
  policy: { page: 'oncall' },
  status: { killSwitch: null },
  hosts: [host],
  templates: [{ id: 't', blockers: [] }],
  selfCheck: { at: DAY, problems: [] },
};

test.each([
  [{}, []],
  [{ policy: {} }, ['problem: paging']],
  [{ status: { killSwitch: { by: 'a', reason: 'b' } } }, ['problem: kill switch']],
  [{ selfCheck: null }, ['warning: self-check']],
  [{ now: 3 * DAY }, ['problem: self-check']],
  [{ selfCheck: { at: DAY, problems: ['late'] } }, ['problem: self-check']],
  [{ hosts: [] }, ['problem: hosts']],
  [{ hosts: [{ ...host, online: false, app: '' }] }, ['problem: hosts', 'warning: hosts']],
  [{ templates: [{ id: 't', blockers: [{ reason: 'expired', remedy: 'renew' }] }] }, ['warning: templates']],
])('%j gives %j, each with a remedy', (changes, expected) => {
  const found = diagnose({ ...healthy, ...changes }).filter(({ state }) => state !== 'ok');
  expect(found.map(({ state, subject }) => `${state}: ${subject}`)).toEqual(expected);
  for (const { remedy } of found) expect(remedy).toBeTruthy();
});
