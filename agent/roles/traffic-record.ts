import { isGuardProbe, isHealthCheck } from '../../shared/faults/http/exposure.ts';
import type { RecordOrder, RecordTally } from '../../shared/faults/traffic/traffic-record.ts';
import { Recorder } from '../../shared/traffic/record/recorder.ts';
import { AFTERMATH_MS } from '../../shared/traffic/record/unseen.ts';
import { partWriter } from '../../shared/traffic/stored/parts.ts';
import { Transfer } from '../../shared/traffic/stored/transfer.ts';
import { LeaseWatcher } from '../lease.ts';
import { serveIntercepted } from './intercepted.ts';

const FLUSH_EVERY_MS = 2000;
/** Only the links are read here. The agent is the one that times the lease. */
const LEASE_TIMEOUT_MS = 60_000;

export function serveRecorder(): Promise<void> {
  return serveIntercepted(async ({ leaseUrl, source, ports, settings }: RecordOrder) => {
    const lease = await LeaseWatcher.reach(leaseUrl, LEASE_TIMEOUT_MS);
    lease.watch();
    const first = lease.current.links.recording;
    if (!first) throw new Error('The lease names no place for a recording.');
    const write = partWriter(new Transfer(), source, () => lease.current.links.recording ?? first);
    const recorder = new Recorder(settings, (entries, counts) =>
      write(entries, { format: 1, traceHeader: settings.traceHeader, ports, counts }),
    );
    const tally: RecordTally = { counts: recorder.counts, eligible: 0, excluded: 0 };
    setInterval(async () => {
      await recorder.backlog.flush();
      tally.failure = recorder.backlog.failure;
    }, FLUSH_EVERY_MS);
    const bypassesClosed = recorder.unseen.open();
    // Requests that were under way at the start still make calls, so entries from then would lack their own.
    let beginsAt = ports.length > 0 ? Infinity : 0;
    return {
      tally,
      bypassed(count) {
        if (count === 0) bypassesClosed();
        beginsAt = Math.min(beginsAt, performance.now() + AFTERMATH_MS);
      },
      decide(head, { direction, port }) {
        if (direction === 'outbound') return recorder.call(head, port);
        const isExcluded = isGuardProbe(head) || isHealthCheck(head);
        const hasBegun = performance.now() > beginsAt;
        if (hasBegun) tally[isExcluded ? 'excluded' : 'eligible']++;
        return recorder.entry(head, hasBegun && !isExcluded);
      },
      activate() {
        recorder.counts.backgroundCalls = 0;
      },
      tapOpaque: ({ direction, port }) => recorder.opaque(direction === 'inbound' ? undefined : port),
      finish: () => recorder.stop(),
    };
  });
}
