import { readOrder } from '../../shared/faults/role-order.ts';
import { inBatches } from '../../shared/store/batches.ts';
import { routeOf } from '../../shared/traffic/calls.ts';
import {
  type GeneratedTraffic,
  isGenerated,
  RATES,
  type RecordedTraffic,
  type ReplayOrder,
} from '../../shared/traffic/experiment/protocol.ts';
import { formatRequest } from '../../shared/traffic/experiment/request-spec.ts';
import { generateTraffic } from '../../shared/traffic/generate/generator.ts';
import { numberedLines } from '../../shared/traffic/har/read-file.ts';
import { Replayer, type ReplaySettings } from '../../shared/traffic/replay/replayer.ts';
import { ReplayReport } from '../../shared/traffic/replay/report.ts';
import { isWrite } from '../../shared/traffic/replay/request.ts';
import { mergedLines, type PartLink } from '../../shared/traffic/stored/parts.ts';
import { Transfer } from '../../shared/traffic/stored/transfer.ts';
import { pause } from '../ending.ts';
import { LeaseWatcher } from '../lease.ts';
import { safeLookup } from '../probe.ts';
import { TrafficPublisher } from './traffic-publisher.ts';

/** Compressed. Nothing goes to the host's disk, so that dying is all the undo there is. */
const MOST_HELD_BYTES = 64 * 2 ** 20;
/** So that every second has a request, and its metrics a point. */
const LONGEST_PAUSE_MS = 500;
const MOST_UNDER_WAY = 2000;

export interface ReplayerOrder extends ReplayOrder {
  leaseUrl: string;
  leaseTimeoutMs: number;
  secrets: Record<string, string>;
}

interface HeldPart {
  source: string;
  bytes: Buffer;
}

async function fetchParts(transfer: Transfer, playlistUrl: string): Promise<HeldPart[]> {
  const links: PartLink[] = JSON.parse((await transfer.download(playlistUrl)).toString());
  const parts: HeldPart[] = [];
  for (const some of inBatches(links, 8)) {
    if (parts.reduce((sum, { bytes }) => sum + bytes.length, 0) > MOST_HELD_BYTES) break;
    const fetching = some.map(async ({ source, url }) => ({ source, bytes: await transfer.download(url) }));
    parts.push(...(await Promise.all(fetching)));
  }
  return parts;
}

function startPublisher(order: ReplayerOrder, lease: LeaseWatcher): TrafficPublisher {
  const [publisher, transfer] = [new TrafficPublisher(order.baselineMs), new Transfer()];
  void publisher.publish((name, text) => transfer.upload(lease.current.links.reports, name, text));
  return publisher;
}

function generateForEver(order: ReplayerOrder, traffic: GeneratedTraffic, lease: LeaseWatcher): Promise<void> {
  const publisher = startPublisher(order, lease);
  return generateTraffic(traffic, {
    lookup: safeLookup,
    onStart: (startedAt) => publisher.recordStart(startedAt),
    onResult({ index, request, startedAt, latencyMs, error }) {
      const failed = error !== undefined;
      publisher.recordResult(String(index), { startedAt, latencyMs, failed, matched: !failed });
      if (failed)
        publisher.recordExample({ entry: index + 1, request: formatRequest(request), error, differences: [] });
    },
  });
}

async function replayForEver(order: ReplayerOrder, traffic: RecordedTraffic, lease: LeaseWatcher): Promise<void> {
  const { secrets, playlistUrl } = order;
  if (!playlistUrl) throw new Error(`The plan has no playlistUrl for ${traffic.recording}.`);
  const parts = await fetchParts(new Transfer(), playlistUrl);
  const entries = (): ReturnType<typeof numberedLines> =>
    numberedLines(
      mergedLines(parts, async ({ bytes }) => bytes),
      traffic.recording,
    );
  let usable = false;
  for await (const item of entries()) {
    usable = 'entry' in item && (traffic.allowWrites || !isWrite(item.entry.request));
    if (usable) break;
  }
  if (!usable) throw new Error(`${traffic.recording} has no request that may be sent. Writes need allow-writes.`);

  const [publisher, report] = [startPublisher(order, lease), new ReplayReport()];
  const settings: ReplaySettings = {
    ...traffic,
    secrets,
    lookup: safeLookup,
    shortestPauseMs: 1000 / RATES.most,
    longestPauseMs: LONGEST_PAUSE_MS,
    concurrency: MOST_UNDER_WAY,
  };
  // Later, it would take what a fault changes for noise.
  setTimeout(() => Object.assign(settings, { learn: false }), order.baselineMs);
  const replayer = new Replayer(settings, {
    started: (at) => publisher.recordStart(at),
    skipped() {},
    result(result) {
      const { entry, response, startedAt, matched, ms: latencyMs } = result;
      // A status that was recorded is no failure in itself.
      const failed = !response || (response.status >= 500 && response.status !== entry.response.status);
      const route = `${entry.request.method} ${routeOf(entry.request.target)}`;
      publisher.recordResult(route, { startedAt, latencyMs, matched, failed });
      const exampleCount = report.differing.length;
      report.result(result);
      for (const { entry, request, error, differences } of report.differing.slice(exampleCount)) {
        publisher.recordExample({ entry, request, error, differences });
      }
    },
  });
  for (;;) await replayer.play(entries());
}

/** Sends generated requests or a recording in a loop. It ends with its lease, or with the agent. */
export async function replayTraffic(): Promise<void> {
  const order = await readOrder<ReplayerOrder>();
  try {
    const lease = await LeaseWatcher.reach(order.leaseUrl, order.leaseTimeoutMs);
    const ended = new Promise<unknown>((end) => {
      lease.watch({ stopped: end, lost: end, clockIsOff: end });
    });
    const { traffic } = order;
    const sending = isGenerated(traffic)
      ? generateForEver(order, traffic, lease)
      : replayForEver(order, traffic, lease);
    await Promise.race([ended, sending]);
  } catch (error) {
    process.stderr.write((error as Error).message, () => process.exit(1));
    await pause(1000);
  }
}
