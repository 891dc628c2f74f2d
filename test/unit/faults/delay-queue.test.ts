import * as fc from 'fast-check';
import { expect, it, vi } from 'vitest';
import { DelayQueue } from '../../../agent/roles/packet-delay/queue.ts';
import { measureQueueExposure } from '../../../shared/faults/network/shaping/marking.ts';

it('A19: releases only due frames, by release time and then in insertion order', () => {
  const property = fc.property(fc.array(fc.nat(20), { maxLength: 200 }), fc.nat(20), (releaseTimesMs, nowMs) => {
    const queue = new DelayQueue(2 ** 24);
    const entries = releaseTimesMs.map((releaseMs, arrivalMs) => ({ releaseMs, arrivalMs }));
    for (const { arrivalMs, releaseMs } of entries) queue.push(1, arrivalMs, releaseMs);
    const released = [];
    for (let entry = queue.popDue(nowMs); entry; entry = queue.popDue(nowMs)) released.push(entry);
    const expected = entries.filter(({ releaseMs }) => releaseMs <= nowMs);
    expect(released).toMatchObject(expected.toSorted((first, second) => first.releaseMs - second.releaseMs));
  });
  fc.assert(property, { seed: 19 });
});

it('A19: rejects a frame beyond maxBytes, and accepts one after a release', () => {
  const queue = new DelayQueue(100_000);
  const pushFrame = () => queue.push(10_000, 0, 1) !== undefined;
  expect([pushFrame(), pushFrame(), pushFrame()]).toEqual([true, true, false]);
  queue.popDue(1);
  expect([pushFrame(), pushFrame()]).toEqual([true, false]);
});

it.each([
  [{}, { affected: 7, affected_probes: 7, matched: 7 }],
  [{ matched: 2 }, { affected: 7, affected_probes: 0, matched: 9 }],
  [
    { matched: 2, matched_probes: 2 },
    { affected: 7, affected_probes: 7, matched: 9 },
  ],
])('counts 7 pending packets as affected after the counters %j', (counters, expected) => {
  const measure = vi.fn();
  measureQueueExposure({ measure, classifyProbe: vi.fn() }, counters, 7, 7);
  expect(measure).toHaveBeenCalledWith(expect.objectContaining(expected), 'affected');
});
