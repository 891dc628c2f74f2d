import { existsSync, globSync, readFileSync } from 'node:fs';
import { basename } from 'node:path';
import * as fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { MalformedEventError } from '../../../events/envelope.ts';
import { parseKillEvent } from '../../../events/kill.ts';
import { killPatterns, triggerPatterns } from '../../../events/patterns.ts';
import { runFinished } from '../../../events/run-finished.ts';
import { parseTriggerMessage } from '../../../events/trigger.ts';
import { handleTrigger } from '../../../shared/triggers/handle.ts';
import { governed, sampleEvent } from '../../support/governed.ts';

const at = Date.UTC(2027, 0, 5, 9);
const parse = (event) => parseTriggerMessage(JSON.stringify(event));
const changed = (name, detail) => ({ ...sampleEvent(name), detail: { ...sampleEvent(name).detail, ...detail } });
const fits = (pattern, value) =>
  Array.isArray(pattern)
    ? pattern.includes(value)
    : Object.keys(pattern).every((key) => fits(pattern[key], value?.[key]));
const rulesFor = (patterns, name) => Object.keys(patterns).filter((rule) => fits(patterns[rule], sampleEvent(name)));

describe('deployment events', () => {
  it.each([
    ['codedeploy', 'CodeDeploy', { source: 'codedeploy', group: 'shop-prod', id: 'd-7QK2M9XWA' }],
    ['codepipeline', 'CodePipeline', { source: 'codepipeline', group: undefined }],
    ['codepipeline-stage', 'CodePipeline', { source: 'codepipeline', group: 'Prod' }],
    ['ecs', 'Ecs', { source: 'ecs', group: 'prod', id: 'ecs-svc/8302' }],
    ['cloudformation', 'CloudFormation', { source: 'cloudformation', id: 'shop' }],
    ['custom-deployment', 'CustomDeployment', { source: 'custom', id: 'build-512' }],
  ])('%s is caught by one rule and understood', (name, rule, expected) => {
    expect(rulesFor(triggerPatterns, name)).toEqual([rule]);
    expect(parse(sampleEvent(name)).deployment).toMatchObject({
      application: 'shop',
      state: 'succeeded',
      at,
      ...expected,
    });
  });

  it.each([
    ['UPDATE_ROLLBACK_COMPLETE', 'failed'],
    ['ROLLBACK_COMPLETE', 'failed'],
    ['DELETE_COMPLETE', 'failed'],
    ['UPDATE_COMPLETE_CLEANUP_IN_PROGRESS', 'started'],
    ['REVIEW_IN_PROGRESS', undefined],
  ])('takes a stack in %s as %s', (status, state) => {
    expect(parse(changed('cloudformation', { 'status-details': { status } })).deployment?.state).toBe(state);
  });

  it('takes our own event with a build number and a capitalised state', () => {
    const { deployment } = parse(changed('custom-deployment', { deploymentId: 512, state: 'STARTED' }));
    expect(deployment).toMatchObject({ id: '512', state: 'started' });
  });
});

describe('alarm events', () => {
  it.each(['metric-alarm', 'composite-alarm'])('%s is caught and understood', (name) => {
    expect(rulesFor(triggerPatterns, name)).toEqual(['Alarm']);
    expect(parse(sampleEvent(name)).alarm).toEqual({ name: sampleEvent(name).detail.alarmName, at });
  });

  it.each([
    { state: { value: 'OK' } },
    { previousState: { value: 'ALARM' } },
    { state: { value: 'ALARM', actionsSuppressedBy: 'WaitPeriod' } },
  ])('ignores %j', (detail) => {
    expect(parse(changed('composite-alarm', detail)).kind).toBe('ignored');
  });
});

describe('the kill event', () => {
  it('is caught only for the alarms that the policy names', () => {
    const patterns = killPatterns(['shop-degraded']);
    const caught = ['kill', 'composite-alarm', 'metric-alarm'].map((name) => rulesFor(patterns, name));
    expect(caught).toEqual([['KillRequest'], ['KillAlarm'], []]);
  });

  it('says who pulled it, and takes no name from the caller', () => {
    expect(parseKillEvent(sampleEvent('kill'))).toEqual({ by: 'event:shop.incidents', reason: 'Checkout is down' });
    expect(parseKillEvent(sampleEvent('metric-alarm')).by).toBe('alarm:orders-cpu-high');
    expect(parseKillEvent({ by: 'alice', reason: 'drill' })).toEqual({ by: 'unattributed', reason: 'drill' });
  });

  it('accepts any payload', async () => {
    const odd = fc.record({ source: fc.jsonValue(), detail: fc.jsonValue(), reason: fc.jsonValue() });
    const isUsable = (event) => Object.values(parseKillEvent(event)).every((text) => text.length > 0);
    await fc.assert(fc.property(fc.oneof(fc.jsonValue(), odd), isUsable), { seed: 5 });
  });
});

it.each([
  'not json',
  '[]',
  '{"squall":"tick"}',
  JSON.stringify({ ...sampleEvent('tick'), scheduledTime: '<aws.scheduler.scheduled-time>' }),
  JSON.stringify(changed('custom-deployment', { state: 'done' })),
  JSON.stringify({ ...sampleEvent('ecs'), resources: [] }),
])('refuses the malformed message %#', (body) => {
  expect(() => parseTriggerMessage(body)).toThrow(MalformedEventError);
});

it('publishes a Run Finished event that fits the schema, and that triggers nothing', async () => {
  const g = governed();
  await g.apply();
  await g.run();
  expect(runFinished.parse(g.s.outbox.events[0].detail).verdict).toBe('passed');
  expect(runFinished.parse(sampleEvent('run-finished').detail).code).toBe('breach');
  expect(rulesFor(triggerPatterns, 'run-finished')).toEqual([]);
});

const corpus = process.env.SQUALL_EVENT_CORPUS ?? '../shared/corpus/events';

it.runIf(existsSync(corpus))('understands or ignores every event that others published', async () => {
  const understood = [];
  for (const file of globSync(`${corpus}/**/*.json`)) {
    const body = readFileSync(file, 'utf8');
    await handleTrigger(governed().s, body);
    if (parseTriggerMessage(body).kind !== 'ignored') understood.push(basename(file, '.json'));
  }
  expect(understood).toEqual(
    expect.arrayContaining([
      'codedeploy-deployment-event',
      'codepipeline-execution-state-change-event',
      'completed',
      'rollback',
    ]),
  );
  expect(understood).not.toContain('codedeploy-instance-event');
});
