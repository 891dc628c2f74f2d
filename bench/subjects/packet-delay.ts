import { readFileSync } from 'node:fs';
import { quantile } from 'simple-statistics';
import { packagePath } from '../../shared/package-path.ts';
import type { TestHost } from '../../test/support/hosts.ts';
import { type Row, row } from '../row.ts';
import { withCleanUp } from '../support/clean-up.ts';
import { fromTests } from '../support/from-tests.ts';
import { msUntil } from '../support/timing.ts';

const LATENCY_MS = 100;
const PACKETS_PER_SECOND = 20_000;
const PACKET_COUNT = 10 * PACKETS_PER_SECOND;
const STREAM = ['/usr/bin/python3', '-c', readFileSync(packagePath('bench/support/packet-stream.py'), 'utf8')];

async function measureStream(sender: TestHost, receiver: TestHost): Promise<Row[]> {
  const receiving = receiver.exec([...STREAM, 'receive', String(PACKET_COUNT)]);
  await receiver.sh("timeout 20 sh -c 'until ss -Hlun | grep -q :9000; do sleep 0.05; done'");
  const sending = sender.exec([...STREAM, 'send', receiver.address, String(PACKET_COUNT), String(PACKETS_PER_SECOND)]);
  for (const { code, stderr } of await Promise.all([sending, receiving])) if (code !== 0) throw new Error(stderr);
  const { delaysMs, reorderedCount }: { delaysMs: number[]; reorderedCount: number } = JSON.parse(
    await receiver.sh('cat /tmp/packet-stream.json'),
  );
  const errorsMs = delaysMs.map((delayMs) => Math.abs(delayMs - LATENCY_MS));
  const p99ErrorMs = quantile(errorsMs, 0.99);
  const lostCount = PACKET_COUNT - delaysMs.length;
  const prefix = 'Packet delay without netem at 20,000 packets a second';
  return [
    row(`${prefix}, median error in ms`, quantile(errorsMs, 0.5)),
    row(`${prefix}, p99 error in ms`, p99ErrorMs, { goal: 'at most 2', met: p99ErrorMs <= 2 }),
    row(`${prefix}, lost packets`, lostCount, { goal: '0', met: lostCount === 0 }),
    row(`${prefix}, reordered packets`, reorderedCount, { goal: '0', met: reorderedCount === 0 }),
  ];
}

export async function rows(): Promise<Row[]> {
  const { Rig, fault } = await fromTests('agent/support/rig.ts');
  const rig = new Rig();
  return withCleanUp(
    () => rig.stop(),
    async () => {
      await rig.start(2);
      const [sender, receiver] = rig.hosts;
      await sender.sh(`if tc=$(command -v tc); then mount --bind /dev/null "$tc"; fi; ping -c 1 ${receiver.address}`);
      const step = rig.step({ faults: [fault('network-latency', { latency: `${LATENCY_MS}ms`, port: 9000 })] });
      await step.launch();
      await msUntil('the fault was injected', () => Boolean(step.sent('injected')), { everyMs: 20 });
      return measureStream(sender, receiver);
    },
  );
}
