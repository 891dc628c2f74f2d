import { readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { tickInput } from '../../events/tick.ts';
import { handleApi } from '../../shared/api/handle.ts';
import { housekeeping } from '../../shared/governance/housekeeping.ts';
import { unfinishedRuns } from '../../shared/run/open-runs.ts';
import { handleTrigger } from '../../shared/triggers/handle.ts';
import { driveRun } from './memory/drive.ts';
import { memoryServices } from './memory/services.ts';

export const ALICE = 'arn:aws:iam::111122223333:user/alice';
export const BOB = 'arn:aws:iam::111122223333:user/bob';
export const HOURLY = { schedule: { cron: '0 * * * *' } };

export function sourceOf(fields = {}, vars = {}) {
  const template = {
    id: 'slow-orders',
    owner: 'team-orders',
    target: { app: 'orders', instance: 1 },
    faults: [{ type: 'cpu-stress', args: { load: '50%', duration: '10s' } }],
    observability: { guards: [{ http: 'http://orders.internal/health' }], notify: [{ 'on-failure': ['oncall'] }] },
    ...fields,
  };
  return { file: 'template.json', text: JSON.stringify(template), vars };
}

export function sampleEvent(name) {
  return JSON.parse(readFileSync(new URL(`../../events/samples/${name}.json`, import.meta.url), 'utf8'));
}

export const iso = (at) => new Date(at).toISOString();

/** A deployment in memory, used as people and AWS use it: through the API and the trigger queue. */
export function governed({ policy, ...options } = {}) {
  const channels = { oncall: { kind: 'webhook', parameter: '/squall/oncall' } };
  const s = memoryServices({ ...options, policy: { page: 'oncall', channels, ...policy } });
  let requests = 0;
  const g = {
    s,
    call: (route, input = {}, callerArn = ALICE) => handleApi(s, { route, input, callerArn }),
    async ok(route, input, callerArn) {
      const { status, body } = await g.call(route, input, callerArn);
      expect(status, JSON.stringify(body)).toBe(200);
      return body;
    },
    apply: async (fields, by) => (await g.ok('apply', { source: sourceOf(fields) }, by)).templates[0],
    start: (input = { templateId: 'slow-orders' }, by = ALICE) =>
      g.ok('startRun', { ...input, requestId: `request-${++requests}` }, by),
    run: async (input, by) => driveRun(s, (await g.start(input, by)).id),
    /** Applied, run once by hand and approved. */
    async ready(fields) {
      const { id } = await g.apply(fields);
      expect(await g.run({ templateId: id })).toMatchObject({ verdict: 'passed' });
      expect((await g.ok('approve', { id }, BOB)).blockers).toEqual([]);
    },
    deliver: (event) => handleTrigger(s, JSON.stringify(event)),
    tick: (slot, id = 'slow-orders') => handleTrigger(s, tickInput(s.schedules.stored.get(id), iso(slot))),
    /** Moves on to the template's next slot, and gives its time. */
    async reachSlot(id = 'slow-orders') {
      const { nextAt } = await g.ok('getTemplate', { id });
      s.clock.advance(nextAt - s.clock.now());
      return nextAt;
    },
    /** Takes every open run to its end, earliest first. */
    async drain() {
      const views = [];
      for (const run of (await unfinishedRuns(s)).sort((a, b) => a.startAt - b.startAt))
        views.push(await driveRun(s, run.id));
      return views;
    },
    /** `passed`, or the code of each run that did not. */
    outcomes: async () => (await g.drain()).map(({ verdict, code }) => (verdict === 'passed' ? verdict : code)),
    housekeep: () => housekeeping(s, 'us-east-1'),
    notices: (pattern) => s.outbox.notices.filter((notice) => pattern.test(notice.subject)),
    async all(route, input = {}) {
      const pages = [await g.ok(route, input)];
      while (pages.at(-1).next) pages.push(await g.ok(route, { ...input, after: pages.at(-1).next }));
      return pages;
    },
    problems: async (input) => (await g.all('verifyAudit', input)).flatMap((page) => page.problems),
  };
  return g;
}

/** Makes the nth write from now, and every later one, fail until the returned function is called. */
export function crashAtWrite({ table }, nth) {
  const { put } = table;
  let writes = 0;
  table.put = (...args) => (++writes >= nth ? Promise.reject(new Error('crashed')) : put.apply(table, args));
  return () => {
    table.put = put;
    return writes >= nth;
  };
}
