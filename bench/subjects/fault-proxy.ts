import { type ChildProcess, execFileSync, spawn } from 'node:child_process';
import { existsSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { median } from 'simple-statistics';
import { packagePath } from '../../shared/package-path.ts';
import { type Row, row } from '../row.ts';
import { startOrigin, unusedPort } from '../support/origin.ts';
import { wrk } from '../support/wrk.ts';

const TOXIPROXY = 'github.com/Shopify/toxiproxy/v2/cmd/server@v2.12.0';
const FOLDER = packagePath('.cache/toxiproxy');
const CONNECTIONS = 32;
const ROUNDS = 3;

function startToxiproxy(port: number, originPort: number): ChildProcess {
  const [program, config] = [`${FOLDER}/server`, `${FOLDER}/proxies.json`];
  if (!existsSync(program)) execFileSync('go', ['install', TOXIPROXY], { env: { ...process.env, GOBIN: FOLDER } });
  const proxy = { name: 'origin', listen: `127.0.0.1:${port}`, upstream: `127.0.0.1:${originPort}`, enabled: true };
  writeFileSync(config, JSON.stringify([proxy]));
  return spawn(program, ['-host', '127.0.0.1', '-port', '0', '-config', config], { stdio: 'ignore' });
}

async function warmUp(port: number): Promise<void> {
  for (let attempt = 1; ; attempt++) {
    try {
      await wrk(port, CONNECTIONS, 5);
      return;
    } catch (error) {
      if (attempt === 50) throw error;
      await sleep(200);
    }
  }
}

export async function rows(): Promise<Row[]> {
  const origin = await startOrigin();
  const children: ChildProcess[] = [];
  try {
    const ours = { port: await unusedPort(), rates: [] as number[], addedMs: [] as number[] };
    const args = [packagePath('bench/support/passing-proxy.ts'), String(ours.port), String(origin.port)];
    children.push(spawn(process.execPath, args, { stdio: 'inherit' }));
    await warmUp(ours.port);
    const peer = { port: await unusedPort(), rates: [] as number[], addedMs: [] as number[] };
    children.push(startToxiproxy(peer.port, origin.port));
    await warmUp(peer.port);
    // They take turns, so that both meet the same noise.
    for (let round = 0; round < ROUNDS; round++) {
      const direct = await wrk(origin.port, 1, 1);
      for (const { port, rates, addedMs } of [ours, peer]) {
        addedMs.push((await wrk(port, 1, 1)).medianMs - direct.medianMs);
        rates.push((await wrk(port, CONNECTIONS, 3)).perSecond);
      }
    }
    const [rate, peerRate, added] = [median(ours.rates), median(peer.rates), median(ours.addedMs)];
    return [
      row('Fault proxy beside Toxiproxy, requests a second', rate, {
        peer: peerRate,
        goal: 'at least half',
        met: rate >= peerRate / 2,
      }),
      row('Fault proxy beside Toxiproxy, median added ms', added, {
        peer: median(peer.addedMs),
        goal: 'under 0.3',
        met: added < 0.3,
      }),
    ];
  } finally {
    for (const child of children) child.kill();
    origin.server.close();
  }
}
