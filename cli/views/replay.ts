import { formatGeneratedTraffic } from '../../shared/report/traffic.ts';
import { counted } from '../../shared/run/outcomes.ts';
import type { RunView } from '../../shared/run/run.ts';
import { isGenerated } from '../../shared/traffic/experiment/protocol.ts';
import { countsInWords } from '../../shared/traffic/har/notes.ts';
import type { Miss } from '../../shared/traffic/mock/match.ts';
import { WRITES_SKIPPED } from '../../shared/traffic/replay/replayer.ts';
import { type Differing, differenceInWords } from '../../shared/traffic/replay/report.ts';
import type { ReplaySummary } from '../../shared/traffic/replay/whole.ts';
import type { StoredRecording } from '../../shared/traffic/stored/catalogue.ts';
import { style } from '../output.ts';

function missLines({ call, nearest }: Miss): string[] {
  if (!nearest) return [`  no recorded call for ${call}`];
  const why = nearest.alreadyUsed ? 'already used' : `${Math.round(nearest.similarity * 100)}% alike`;
  return [
    `  no recorded call for ${call}`,
    `    nearest: ${nearest.call} (${why})`,
    ...nearest.differences.map((difference) => `      ${differenceInWords(difference)}`),
  ];
}

function differingLines(one: Differing): string[] {
  const untied = one.unmatchedCalls.length > 0 && one.untiedCalls > 0;
  return [
    style.bold(`Entry ${one.entry}: ${one.request}`),
    ...(one.error ? [`  no answer: ${one.error}`] : []),
    ...one.differences.map((difference) => `  ${differenceInWords(difference)}`),
    ...(one.moreDifferences > 0 ? [`  and ${one.moreDifferences} more`] : []),
    ...one.unmatchedCalls.flatMap(missLines),
    ...(untied
      ? [`  The recorder could not tie ${counted(one.untiedCalls, 'call')} to this request. Record with less at once.`]
      : []),
  ];
}

export function skipLines(skips: ReplaySummary['skips']): string[] {
  return skips.map(({ reason, count, entries }) => {
    const which = `${count === 1 ? 'entry' : 'entries'} ${entries.join(', ')}${count > entries.length ? ', …' : ''}`;
    const remedy = reason === WRITES_SKIPPED ? ' Use --allow-writes, or --mock with --isolate.' : '';
    return `Skipped ${count} (${which}): ${reason}.${remedy}`;
  });
}

export function replayLines(report: ReplaySummary): string[] {
  const { sent, matched, differed, differing, calls, latencyMs, missingSecrets, bodiesNotCompared } = report;
  const colour = differed > 0 || sent === 0 ? style.red : style.green;
  return [
    ...differing.toSorted((a, b) => a.entry - b.entry).flatMap(differingLines),
    differed > differing.length && `${differed - differing.length} more differed.`,
    ...skipLines(report.skips),
    ...report.strayCalls.map(({ call }) => `Refused a call that was made outside any request: ${call}`),
    ...report.learned.map((rule) => `Changes by itself, and ignored: ${rule}`),
    bodiesNotCompared > 0 && `For ${bodiesNotCompared}, the recording has no body to compare.`,
    missingSecrets.length > 0 && `Redacted and not supplied: ${missingSecrets.join(', ')}. Use --secret NAME=VALUE.`,
    calls.exact + calls.similar + calls.unmatched > 0 &&
      `Mocked calls: ${calls.exact} exact, ${calls.similar} similar, ${calls.unmatched} with no match.`,
    colour(`${sent} sent, ${matched} matched, ${differed} differed`) +
      (latencyMs ? ` (p50 ${latencyMs.p50} ms, p99 ${latencyMs.p99} ms)` : ': there was nothing to replay'),
  ].filter((line) => line !== false);
}

export function storedWords({ name, notes, retentionDays }: StoredRecording): string {
  return `${name}: ${notes ? countsInWords(notes.counts) : 'unfinished'}. It is kept for ${counted(retentionDays, 'day')}.`;
}

export function replayedLines({ spec, replay }: RunView): string[] {
  if (!replay?.summary) return [];
  const { sent, matched, differed, differing } = replay.summary;
  if (isGenerated(spec.traffic)) {
    const failures = differing.map(({ request, error }) => `  ${request}: ${error}`);
    return ['', `${style.bold('Traffic')}  ${formatGeneratedTraffic(replay)}`, ...failures];
  }
  const shown = differing.flatMap((one) =>
    differingLines({ ...one, moreDifferences: 0, unmatchedCalls: [], untiedCalls: 0 }),
  );
  const counts = `${sent} sent, ${matched} matched, ${differed} differed`;
  return [
    '',
    `${style.bold('Traffic')}  ${spec.traffic?.recording} from ${replay.hostId}: ${counts}`,
    ...shown.map((line) => `  ${line}`),
  ];
}
