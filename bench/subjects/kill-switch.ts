import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { max, median } from 'simple-statistics';
import { invokeKill } from '../../shared/aws/invoke-kill.ts';
import type { TestSandbox } from '../../test/support/sandbox.ts';
import { type Row, row } from '../row.ts';
import { fromTests } from '../support/from-tests.ts';
import type { Bucket } from '../support/rig.ts';
import { freezeAll, msUntilThawed, withSandbox } from '../support/sandbox.ts';
import { medianOf, msUntil } from '../support/timing.ts';
import type { Victim } from '../support/victim.ts';

/** A hundred hosts that undo at once queue for one machine's cores, so ten show what the design itself takes. */
const FLEETS = [100, 10];
// A hundred agents that start together on one machine starve the control plane, as real hosts cannot.
const POLICY = 'preset: staging\nlease-timeout: 1m\n';
/** Hosts poll twice a second, so two measurements differ by this much for no reason. */
const NOISE_MS = 250;

/** The least that any polling design can do. It starts no process, and reads a status line for each poll. */
const BARE_SCRIPT = `
exec 4<> <(:)
kill -STOP "$1"
while
  exec 3<>"/dev/tcp/aws.sandbox.internal/$2"
  printf 'GET /lease HTTP/1.0\\r\\n\\r\\n' >&3
  read -r _ status _ <&3
  [ "$status" = 200 ]
do read -rt 0.5 -u 4; done
kill -CONT "$1"`;

interface Pull {
  ms: number;
  /** Until every host's script has also run, which is what a fault takes that no signal ends. */
  provenMs: number;
}

async function pull(sandbox: TestSandbox, victims: Victim[], phase: number, down?: string): Promise<Pull> {
  const id = await freezeAll(sandbox, victims);
  // Hosts that go live together poll together, so the pulls are spread over their beat.
  await sleep(2000 + phase * 500);
  if (down) await sandbox.control('Disrupt', { service: down, mode: 'fail' });
  const pulledAt = Date.now();
  const pulled = invokeKill(sandbox.aws(), sandbox.outputs.KillFunctionName as string, {});
  const [ms] = await Promise.all([msUntilThawed(victims).finally(() => sandbox.control('Restore')), pulled]);
  const { code, cleanup, steps } = await sandbox.ended(id);
  if (code !== 'kill-switch' || cleanup !== 'confirmed') throw new Error(`The run ended ${code}, clean-up ${cleanup}`);
  await sandbox.api('releaseKill', {});
  await msUntil('the locks were free', async () => (await sandbox.api('status', {})).runs.length === 0, {
    everyMs: 200,
  });
  const provenAt = steps.flatMap(({ hosts }) => Object.values(hosts)).map((host) => host.cleanup?.at ?? Infinity);
  return { ms, provenMs: max(provenAt) - pulledAt };
}

async function floor(sandbox: TestSandbox, victims: Victim[]): Promise<number> {
  await sandbox.killControlPlane();
  const path = join(sandbox.dir, 'aws.sock');
  rmSync(path, { force: true });
  const bucket: Bucket = await (await fromTests('agent/support/bucket.ts')).startBucket({ path });
  const { port } = new URL(sandbox.aws().endpoint);
  try {
    bucket.objects.set('/lease', 'live');
    for (const [index, host] of sandbox.hosts.entries()) {
      await host.background(['bash', '-c', BARE_SCRIPT, 'floor', String(victims[index]?.pid), port]);
    }
    await sleep(1000);
    if (!victims.every(({ frozen }) => frozen())) throw new Error('The bare script did not hold its fault');
    bucket.objects.delete('/lease');
    return await msUntilThawed(victims);
  } finally {
    bucket.close();
  }
}

/** From invoking the kill function until no host's victim is frozen. */
function rowsFor(hosts: number): Promise<Row[]> {
  return withSandbox(hosts, POLICY, async (sandbox, victims) => {
    const { ms: cold } = await pull(sandbox, victims, 0.5);
    const proven: number[] = [];
    const warm = await medianOf(3, async (phase) => {
      const { ms, provenMs } = await pull(sandbox, victims, phase);
      proven.push(provenMs);
      return ms;
    });
    const withoutSsm = await medianOf(3, async (phase) => (await pull(sandbox, victims, phase, 'ssm')).ms);
    const peer = await floor(sandbox, victims);
    const name = (how: string): string => `Kill switch until ${hosts} hosts are clean, ${how}, ms`;
    const goal = 'at most twice a bare polling script';
    return [
      row(name('cold function'), cold, { peer, goal, met: cold <= 2 * peer }),
      row(name('warm function'), warm, { peer, goal, met: warm <= 2 * peer }),
      row(name('warm, SSM down'), withoutSsm, {
        peer: warm,
        goal: `within ${NOISE_MS} ms of the same with SSM up`,
        met: withoutSsm <= warm + NOISE_MS,
      }),
      row(`Kill switch until ${hosts} hosts have run their undo scripts, warm function, ms`, median(proven)),
    ];
  });
}

export async function rows(): Promise<Row[]> {
  const measured: Row[] = [];
  for (const hosts of FLEETS) measured.push(...(await rowsFor(hosts)));
  return measured;
}
