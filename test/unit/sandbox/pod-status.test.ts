import { expect, test } from 'vitest';
import { findPodFailure, formatWarnings } from '../../../sandbox/cluster/pod-status.ts';

const createPod = (status) => ({ metadata: { namespace: 'shop', name: 'orders-1' }, status });
const createPodWithContainer = (container) => createPod({ containerStatuses: [{ name: 'orders', ...container }] });

test('a pod that is starting or running has no failure', () => {
  const pods = [
    createPod({ phase: 'Pending' }),
    createPodWithContainer({ state: { waiting: { reason: 'ContainerCreating' } } }),
    createPodWithContainer({ state: { running: {} }, lastState: {} }),
  ];
  expect(findPodFailure(pods)).toBeUndefined();
});

test.each([
  [
    'a container that was restarted',
    createPodWithContainer({
      state: { running: {} },
      lastState: { terminated: { exitCode: 137, reason: 'OOMKilled' } },
    }),
    'Container orders of pod shop/orders-1 exited with code 137 (OOMKilled). Output:\n(none)',
  ],
  [
    'a missing image',
    createPodWithContainer({ state: { waiting: { reason: 'ErrImagePull', message: 'no such image' } } }),
    'Container orders of pod shop/orders-1 cannot start (ErrImagePull): no such image',
  ],
  [
    'an eviction',
    createPod({ phase: 'Failed', reason: 'Evicted', message: 'low on memory' }),
    'Pod shop/orders-1 failed (Evicted): low on memory',
  ],
])('%s is a failure', (_, pod, expected) => {
  expect(findPodFailure([createPod({ phase: 'Pending' }), pod])).toBe(expected);
});

test('each warning is listed once, and other events are omitted', () => {
  const warning = { type: 'Warning', reason: 'FailedScheduling', message: 'Insufficient cpu' };
  const normal = { type: 'Normal', reason: 'Pulled', message: 'present' };
  expect(formatWarnings([warning, normal, warning])).toEqual(['FailedScheduling: Insufficient cpu']);
});
