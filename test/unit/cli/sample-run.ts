import type { RunView } from '../../../shared/run/run.ts';

export const START = Date.UTC(2027, 0, 3, 3, 0, 0);
const at = (seconds) => START + seconds * 1000;

/** A finished run that breached its one assertion, with `text` wherever a user or a host chooses the words. */
export function sampleRun(text = 'orders', changes = {}): RunView {
  const check = { kind: 'baseline', metric: text, direction: 'above', deviation: 0.2, forMs: 20_000 };
  const faults = [{ type: 'cpu-stress', args: { load: text }, durationMs: 120_000 }];
  const targets = [{ id: 'i-1', app: 'orders', zone: text, address: '10.0.0.1' }];
  const host = {
    injectedAt: at(2),
    effects: [{ fault: 'cpu-stress', proven: true, asked: '90%', measured: text }],
    ended: { cause: 'stopped', detail: text, exposureMs: 79_000, at: at(81) },
    cleanup: { state: 'clean', by: 'agent', at: at(81), left: [] },
  };
  const spans = { breaches: [{ from: at(50), to: at(80) }], blips: [{ from: at(20), to: at(30) }] };
  const outcome = { verdict: 'failed', code: 'breach', reason: text };
  const values = [100, 104, 98, 101, 99, 102, 108, 112, 131, 115, 118, 150, 210, 260, 140, 103, 100];
  return {
    id: 'run-1',
    template: 'orders-cpu',
    apps: ['orders'],
    faults: ['cpu-stress'],
    mode: 'inject',
    trigger: { kind: 'manual', key: 'k', at: START, by: text },
    phase: 'finished',
    createdAt: START,
    startAt: START,
    startedAt: at(0.2),
    endedAt: at(112),
    ...outcome,
    cleanup: 'confirmed',
    templateVersion: 3,
    step: 0,
    targets,
    spec: {
      id: 'orders-cpu',
      name: text,
      description: text,
      owner: text,
      mode: 'inject',
      targets: [],
      steps: [faults],
      metrics: [{ name: text, periodMs: 10_000 }],
      guards: [],
      assertions: [check],
      rollback: { recoverWithinMs: 60_000, postVerify: [] },
    },
    plan: {
      seed: text,
      targets,
      controls: [],
      steps: [{ faults, durationMs: 120_000, targetIds: ['i-1'], radiusPercent: 25 }],
    },
    armed: { assertions: [{ check, words: text, upper: 120, baseline: 100 }], postVerify: [] },
    steps: [
      {
        index: 0,
        begunAt: at(1),
        liveAt: at(2),
        detectedAt: at(80),
        stoppedAt: at(80.5),
        settledAt: at(82),
        recoveredAt: at(110),
        commandIds: [],
        hosts: { 'i-1': host },
        checks: [{ index: 0, state: 'breached', reason: text, ...spans }],
        outcome,
      },
    ],
    samples: { [text]: values.map((value, index) => [at(index * 10 - 60), value]) },
    ...changes,
  };
}
