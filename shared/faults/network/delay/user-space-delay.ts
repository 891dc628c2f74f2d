import { counted } from '../../../run/outcomes.ts';
import { formatDuration } from '../../../units/index.ts';
import type { Measurement, PreparedFault } from '../../fault.ts';
import type { Child, Host } from '../../host.ts';
import { prepareRules, RULES_VANISHED } from '../firewall/firewall.ts';
import { getTableName } from '../firewall/nftables.ts';
import type { Matchers } from '../matchers.ts';
import { startRole, stateOf } from '../role.ts';
import { measureQueueExposure } from '../shaping/marking.ts';
import { findTraffic } from '../traffic.ts';
import { type DelayConfig, type DelayEffects, type DelayStatistics, MAX_DRAIN_MS } from './protocol.ts';
import { buildQueueTreatment, getQueueNumber, lacksNftQueue } from './queue-rules.ts';

const MAX_QUEUE_BYTES = 256 * 2 ** 20;
const POLL_MS = 5;
const REPORT_TIMEOUT_MS = 150;
const ATTACH_TIMEOUT_MS = 10_000;

export const formatDelay = (ms: number): string => formatDuration(Number(ms.toFixed(ms < 10 ? 1 : 0)));

function formatStatistics(statistics: DelayStatistics, matchedCount: number, missedCount: number): string {
  const { releasedCount, totalDelayMs, minDelayMs, maxDelayMs, duplicateCount, corruptCount } = statistics;
  const range = `${formatDelay(minDelayMs)} to ${formatDelay(maxDelayMs)} over ${counted(releasedCount, 'packet')}`;
  const effects = [
    releasedCount > 0 ? `${formatDelay(totalDelayMs / releasedCount)} of delay (${range})` : 'no packet released yet',
    duplicateCount > 0 && `${duplicateCount} duplicated`,
    corruptCount > 0 && `${corruptCount} corrupted`,
  ];
  const missed = missedCount > 0 ? `, ${missedCount} not delayed` : '';
  return `${effects.filter(Boolean).join(', ')}; ${counted(matchedCount, 'packet')} matched${missed}`;
}

/** The firewall sends packets to an NFQUEUE, and the role `packet-delay` accepts them when due. It needs neither tc nor netem. */
export async function prepareUserSpaceDelay(
  host: Host,
  matchers: Matchers,
  effects: DelayEffects,
  asked: string,
): Promise<PreparedFault> {
  const traffic = await findTraffic(host, 'tc', matchers);
  const config: DelayConfig = {
    ...effects,
    queueNumber: getQueueNumber(host),
    maxQueueBytes: Math.min(MAX_QUEUE_BYTES, host.memory().availableBytes / 4),
    compatTable: (await lacksNftQueue(host)) ? getTableName(host, 'tc') : undefined,
  };
  const treatment = await buildQueueTreatment(host, traffic, config);
  const rules = await prepareRules(host, 'tc', traffic, treatment);
  let child: Child | undefined;
  const getStatistics = (): DelayStatistics | undefined => child && stateOf<DelayStatistics>(child);
  let commandCount = 0;
  /** Waits up to `timeoutMs` for statistics that follow `command` and satisfy `isComplete`. */
  const sendCommand = async (
    command: 'report' | 'drain' | 'attach',
    timeoutMs: number,
    isComplete = (_: DelayStatistics): boolean => true,
  ): Promise<DelayStatistics | undefined> => {
    child?.tell(command);
    const expectedCount = ++commandCount;
    for (const deadlineMs = host.now() + timeoutMs; ; await host.sleep(POLL_MS)) {
      const statistics = getStatistics();
      if (!statistics || child?.exit() || host.now() >= deadlineMs) return statistics;
      if (statistics.commandCount >= expectedCount && isComplete(statistics)) return statistics;
    }
  };
  let last: Measurement = { proven: false, measured: 'no packet matched', ...measureQueueExposure(rules, {}, 0) };
  return {
    asked: `${asked} (${traffic.words})`,
    classifyProbe: rules.classifyProbe,
    async inject() {
      child = await startRole(host, 'packet-delay', { args: [JSON.stringify(config)] });
      await rules.install();
      if (!config.compatTable) return;
      await sendCommand('attach', ATTACH_TIMEOUT_MS);
      if (child.exit()) throw new Error(`packet-delay ${child.exit()}. ${child.output()}`);
    },
    async verify() {
      const [counters, statistics] = await Promise.all([rules.counters(), sendCommand('report', REPORT_TIMEOUT_MS)]);
      if (!counters) return { ...last, vanished: RULES_VANISHED };
      const exit = child?.exit();
      if (exit) return { ...last, vanished: `its delay process ${exit}` };
      const vanished = traffic.owner?.lost();
      const { matched = 0, skipped = 0 } = counters;
      if (!statistics || matched === 0) return { ...last, vanished };
      const { enqueuedCount, overflowCount } = statistics;
      // The firewall counts a packet as it enters the queue, so this includes those that the role has yet to read.
      const affectedCount = Math.max(Math.min(enqueuedCount, 1), matched - skipped - overflowCount);
      last = {
        proven: affectedCount > 0,
        measured: formatStatistics(statistics, matched, matched - affectedCount),
        ...measureQueueExposure(rules, counters, affectedCount),
      };
      if (last.exposure && affectedCount < 0.9 * matched) {
        last.exposure.remedy =
          overflowCount > skipped
            ? `${overflowCount} packets overflowed the delay queue. Lower "latency", or match less traffic.`
            : `${skipped} packets opened a UDP flow, and this host's NAT lets only netem delay those. Install tc and sch_netem.`;
      }
      return { ...last, vanished };
    },
    async drain() {
      await sendCommand('drain', MAX_DRAIN_MS + 1000, ({ isDrained }) => isDrained);
    },
  };
}
