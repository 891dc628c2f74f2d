import { setTimeout as sleep } from 'node:timers/promises';
import { type Row, row } from '../row.ts';
import {
  CHAOS_TOOLKIT_FOLDERS,
  freezeExperiment,
  healthProbe,
  installChaosToolkit,
  runChaosToolkit,
  safeguard,
} from '../support/chaos-toolkit.ts';
import { endStep, type Rig, withRig } from '../support/rig.ts';
import { guardOf } from '../support/templates.ts';
import { medianOf, msUntil } from '../support/timing.ts';
import { FREEZE, type Victim } from '../support/victim.ts';

const FAULT_SECONDS = 6;

/** When health breaks: this long into the fault, and then at any point of the next `spreadMs`. */
interface Moment {
  afterMs: number;
  spreadMs: number;
}
const EARLY: Moment = { afterMs: 300, spreadMs: 100 };
const IN_SECOND_SECOND: Moment = { afterMs: 1000, spreadMs: 1000 };

function against(name: string, ours: number, peer: number | undefined, share: number, goal: string): Row {
  return row(`Health breaks until the fault is gone, ${name}, ms`, ours, {
    peer,
    goal,
    met: peer === undefined ? undefined : ours <= peer * share,
  });
}

async function measure(rig: Rig, victim: Victim, hasPeer: boolean): Promise<Row[]> {
  const url = `${rig.url}/health`;

  async function breakHealth({ afterMs, spreadMs }: Moment, fraction: number): Promise<number> {
    await msUntil('the fault was on', victim.frozen);
    await sleep(afterMs + fraction * spreadMs);
    if (!victim.frozen()) throw new Error('The fault ended before health broke');
    rig.bucket.failing = /health/;
    return msUntil('the fault was gone', () => !victim.frozen());
  }

  const ours = (times: number, moment: Moment, settings: object): Promise<number> =>
    medianOf(times, async (fraction) => {
      rig.bucket.failing = undefined;
      const faults = [{ ...FREEZE, durationMs: FAULT_SECONDS * 1000 }];
      const step = rig.step({ faults, guards: [guardOf({ http: url, ...settings })] });
      const [ms] = await Promise.all([breakHealth(moment, fraction), step.launch()]);
      rig.bucket.failing = undefined;
      await endStep(step, victim);
      return ms;
    });

  const theirs = async (times: number, moment: Moment, experiment: object, flags?: string[]) =>
    hasPeer
      ? medianOf(times, async (fraction) => {
          rig.bucket.failing = undefined;
          const [ms] = await Promise.all([
            breakHealth(moment, fraction),
            runChaosToolkit(rig.host, experiment, { flags }),
          ]);
          return ms;
        })
      : undefined;

  const experiment = (activities: number): object => freezeExperiment(victim.pid, FAULT_SECONDS, activities);
  const tuned = await ours(9, EARLY, { every: '100ms', failures: 1 });
  const whole = await theirs(9, EARLY, { ...experiment(1), ...safeguard(url, 0.1) });
  const sliced = await theirs(9, EARLY, { ...experiment(FAULT_SECONDS * 10), ...safeguard(url, 0.1) });
  const plain = await ours(5, { ...IN_SECOND_SECOND, spreadMs: 250 }, {});
  const hypothesis = { 'steady-state-hypothesis': { title: 'healthy', probes: [healthProbe(url)] } };
  const continuously = ['--hypothesis-strategy', 'continuously', '--fail-fast'];
  const plainPeer = await theirs(3, IN_SECOND_SECOND, { ...experiment(1), ...hypothesis }, continuously);
  return [
    against('probing every 100 ms', tuned, whole, 1 / 2, "at most half of Chaos Toolkit's safeguard"),
    against("the peer's fault cut into 100 ms activities", tuned, sliced, 1, "ahead of Chaos Toolkit's safeguard"),
    against("each tool's defaults", plain, plainPeer, 1 / 8, "at most an eighth of Chaos Toolkit's hypothesis"),
  ];
}

/** Both tools freeze the same process on the same host, and probe the same URL. */
export function rows(): Promise<Row[]> {
  const hasPeer = installChaosToolkit();
  return withRig((rig, victim) => measure(rig, victim, hasPeer), hasPeer ? CHAOS_TOOLKIT_FOLDERS : []);
}
