import { readFileSync } from 'node:fs';
import { describe, expect, it, vi } from 'vitest';
import { handleApi } from '../../../shared/api/handle.ts';
import { packagePath } from '../../../shared/package-path.ts';
import { parsePolicy } from '../../../shared/policy/parse.ts';
import { leaseKey } from '../../../shared/protocol/lease.ts';
import { engageKillSwitch } from '../../../shared/run/kill-switch.ts';
import { startRun } from '../../../shared/run/start.ts';
import { viewRun } from '../../../shared/run/views.ts';
import { parseTemplates } from '../../../shared/template/parse.ts';
import { REPLAY_STEP, replayKey, sheetName } from '../../../shared/traffic/experiment/protocol.ts';
import { Seconds } from '../../../shared/traffic/experiment/seconds.ts';
import { withTraffic } from '../../../shared/traffic/experiment/with-traffic.ts';
import { noCounts } from '../../../shared/traffic/har/notes.ts';
import { openStoredRecording, prefixOf, sealRecording } from '../../../shared/traffic/stored/catalogue.ts';
import { DAY } from '../../../shared/units/duration.ts';
import { tasks } from '../../support/memory/drive.ts';
import { memoryServices } from '../../support/memory/services.ts';
import { requestFor } from '../../support/memory/specs.ts';
import { faultedHosts, injections, untilFaulted } from '../run/given.ts';

const read = (file) => ({ file, text: readFileSync(packagePath('test/traffic/reference', file), 'utf8'), vars: {} });
const MATCHES = { metric: 'traffic-match-rate', operator: '>', threshold: 0.9 };

async function store(s, { id = 'first', apps = ['orders'], recorded = 1 } = {}) {
  const recording = await openStoredRecording(s, { id, name: 'orders-evening', apps, retentionDays: 7, by: 'alice' });
  const notes = { format: 1, traceHeader: 'traceparent', ports: [], counts: { ...noCounts(), recorded } };
  await s.leases.put(`${prefixOf(recording)}notes/upload`, JSON.stringify(notes));
  await sealRecording(s, recording);
}

/** With a model of the replaying host, which goes by its lease as the real one does. */
async function world(options = {}) {
  const [s, replay] = [memoryServices(options), { isUp: true, matches: () => true }];
  async function follow(plan) {
    const sheets = {};
    Object.assign(replay, { plan, from: s.clock.now() });
    for (; replay.isUp; await s.clock.sleep(1000)) {
      const [lease, now] = [JSON.parse((await s.leases.get(leaseKey(plan.runId, REPLAY_STEP))).body), s.clock.now()];
      if (lease.state === 'stopped' || now - lease.writtenAt > plan.leaseTimeoutMs) break;
      const [at, put] = [
        now - (now % 1000),
        (name, json) => s.leases.put(replayKey(plan.runId, name), JSON.stringify(json)),
      ];
      const second = { at, sent: 1, matched: Number(replay.matches()), errors: 0, p50: 1, p99: 1 };
      sheets[sheetName(at)] = [...(sheets[sheetName(at)] ?? []), second];
      await put(sheetName(at), sheets[sheetName(at)]);
      await put('status', { format: 1, startedAt: replay.from, at, sent: 1, matched: 1, differed: 0, differing: [] });
    }
    replay.to = s.clock.now();
  }
  s.launcher = { launch: async (plan) => (plan.replay ? follow(plan) && 'replay' : s.fleet.launch(plan)) };
  await store(s);
  return { s, replay };
}

async function run(s, spec) {
  const { id: runId } = await startRun(s, requestFor(s, spec));
  for (let task = 'plan'; task !== 'done';) {
    const { next, waitSeconds } = await withTraffic(tasks[task], s, { runId, task }, s.clock.now() + 240_000);
    await s.clock.sleep(waitSeconds * 1000);
    task = next;
  }
  await s.clock.sleep(1000);
  return viewRun(s, runId);
}

function specOf({ traffic = {}, duration = '1m', assertion = [MATCHES], ...changes } = {}) {
  const template = {
    id: 'replayed',
    target: { app: 'orders', instance: 1 },
    faults: [{ type: 'process-pause', args: { process: 'shop', duration } }],
    traffic: { recording: 'orders-evening', to: 'http://orders.internal', ...traffic },
    observability: { baseline: '10s', assertion },
    ...changes,
  };
  const { templates, problems } = parseTemplates({ file: 'a.json', text: JSON.stringify(template), vars: {} });
  expect(problems).toEqual([]);
  return templates[0];
}

it('runs the reference template as written, under its traffic from before the baseline to the end', async () => {
  const { policy, problems } = parsePolicy(read('squall.yaml'));
  const parsed = parseTemplates(read('weekly.yaml'), policy);
  expect([...problems, ...parsed.problems]).toEqual([]);
  const { s, replay } = await world({ hosts: 0, policy });
  for (let count = 0; count < 7; count++) s.fleet.add({ app: 'orders', version: 'v2.3.1' }, 'us-east-1a');
  s.metrics.valueAt = ({ name }) => (name === 'orders-qps' ? 600 : 0.001);
  // Out of the template's blackout, and well ahead of the policy's.
  s.clock.advance(10 * 3_600_000);
  const view = await run(s, parsed.templates[0]);
  expect(view, view.reason).toMatchObject({ verdict: 'passed', targets: [{}, {}], steps: [{}, {}] });
  expect(replay.plan.replay.traffic).toMatchObject({ to: 'http://orders.internal', rate: 50, allowWrites: false });
  expect(view.targets.map(({ id }) => id)).not.toContain(view.replay.hostId);
  expect(view.steps[0].liveAt - replay.from).toBeGreaterThan(5 * 60_000);
  expect(replay.to - view.endedAt).toSatisfy((ms) => ms >= 0 && ms <= 1000);
});

it('cuts a fault short within seconds of wrong answers', async () => {
  const { s, replay } = await world();
  replay.matches = () => faultedHosts(s).length === 0;
  expect(await run(s, specOf({ duration: '10m' }))).toMatchObject({ verdict: 'failed', code: 'breach' });
  expect(injections(s)[0].to - injections(s)[0].from).toBeLessThan(11_000);
});

it('is inconclusive when the replay dies, though no check names it', async () => {
  const { s, replay } = await world();
  const metric = { namespace: 'Shop', name: 'Errors', stat: 'Average', period: '10s' };
  const ended = run(s, specOf({ assertion: [{ metric, operator: '<', threshold: 0.01 }] }));
  await untilFaulted(s);
  replay.isUp = false;
  expect(await ended).toMatchObject({ verdict: 'inconclusive', code: 'replay-lost', cleanup: 'confirmed' });
});

it('stops with the kill switch, in the middle of a long baseline', async () => {
  const { s, replay } = await world();
  const ended = run(s, specOf({ observability: { baseline: '1h', assertion: [MATCHES] } }));
  await s.clock.sleep(600_000);
  const pulledAt = s.clock.now();
  await engageKillSwitch(s, { by: 'alice', reason: '' });
  expect(await ended).toMatchObject({ code: 'kill-switch' });
  expect(replay.to - pulledAt).toSatisfy((ms) => ms >= 0 && ms <= 3000);
});

it('does not read a billed metric as often as its own', async () => {
  const { s } = await world();
  const reads = vi.spyOn(s.metrics, 'read');
  const metric = { namespace: 'Shop', name: 'Errors', stat: 'Average' };
  const assertion = [MATCHES, { metric, operator: '<', threshold: 0.01 }];
  expect(await run(s, specOf({ duration: '3m', assertion }))).toMatchObject({ verdict: 'passed' });
  expect(reads.mock.calls.length).toBeLessThan(60);
});

it('sends no write when it only observes', async () => {
  const { s, replay } = await world();
  expect(await run(s, specOf({ mode: 'observe', traffic: { 'allow-writes': true } }))).toMatchObject({
    code: 'observed',
  });
  expect(replay.plan.replay.traffic.allowWrites).toBe(false);
});

it('generates traffic on a host of no service, or else of another service, and sends no write in observe mode', async () => {
  const { s, replay } = await world();
  const requests = ['http://orders.internal/', { url: 'http://orders.internal/', method: 'POST' }];
  const traffic = { recording: undefined, to: undefined, requests };
  for (const [tags, mode] of [
    [{ app: 'billing' }, 'inject'],
    [{}, 'observe'],
  ]) {
    const host = s.fleet.add(tags, 'us-east-1a');
    expect((await run(s, specOf({ traffic, mode }))).replay.hostId).toBe(host.instance.id);
    expect(replay.plan.replay.traffic.allowWrites).toBe(mode === 'inject');
  }
});

it('is refused with no untouched host, and once the recording has expired', async () => {
  const { s } = await world({ hosts: 1 });
  expect(await run(s, specOf())).toMatchObject({ verdict: 'refused', code: 'no-replay-host' });
  s.clock.advance(7 * DAY);
  expect(await run(s, specOf())).toMatchObject({ verdict: 'refused', code: 'no-recording' });
});

it('takes secrets only from parameters that are meant for it', () => {
  expect(() => specOf({ traffic: { secrets: { authorization: '/squall/orders-db' } } })).toThrow();
  expect(specOf({ traffic: { secrets: { cookie: '/squall/replay/a' } } }).traffic.secrets).toEqual({
    cookie: '/squall/replay/a',
  });
});

it('closes a second only when all its requests are answered', () => {
  const seconds = new Seconds();
  const end = (startedAt, failed) => seconds.end({ startedAt, latencyMs: 5, matched: !failed, failed, slow: false });
  for (const at of [1000, 1500, 2000]) seconds.begin(at);
  end(1000, false);
  end(2000, true);
  expect(seconds.takeClosed(9000)).toEqual([]);
  end(1500, true);
  expect(seconds.takeClosed(9000)).toMatchObject([
    { at: 1000, sent: 2, matched: 1, errors: 1 },
    { at: 2000, sent: 1, matched: 0, errors: 1 },
  ]);
});

describe('a name', () => {
  const callerArn = 'arn:aws:iam::000000000000:user/bob';
  const call = async (s, route, input) => (await handleApi(s, { route, input, callerArn })).body;
  const name = 'orders-evening';

  it('stands for the newest recording that has entries, and stays with its app', async () => {
    const { s } = await world();
    for (const facts of [{ id: 'second' }, { id: 'empty', recorded: 0 }]) {
      s.clock.advance(1000);
      await store(s, facts);
    }
    expect(await call(s, 'getRecording', { name })).toMatchObject({ recording: { id: 'second' } });
    expect(await call(s, 'beginUpload', { name, apps: ['billing'] })).toMatchObject({ code: 'name-taken' });
    expect(await call(s, 'deleteRecording', { name })).toEqual({ deleted: ['empty', 'second', 'first'] });
    expect(await s.leases.list('recordings/')).toEqual([]);
  });

  it("is out of another team's reach", async () => {
    const policy = { teams: { billing: { principals: [callerArn] } }, apps: { billing: { team: 'billing' } } };
    const { s } = await world({ policy });
    for (const route of ['getRecording', 'deleteRecording']) {
      expect(await call(s, route, { name })).toMatchObject({ code: 'other-team' });
    }
  });
});
