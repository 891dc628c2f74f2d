import type { RunView } from '../run/run.ts';
import { isGenerated, type ReplayView } from '../traffic/experiment/protocol.ts';
import type { Differing } from '../traffic/replay/report.ts';
import type { Block, Content } from './content.ts';

type Answer = Pick<Differing, 'entry' | 'request' | 'error' | 'differences'> & { moreDifferences?: number };

/** One row for each way in which a replayed answer differs from the recorded one. */
export function differencesTable(differing: Answer[]): Extract<Block, { kind: 'table' }> {
  const rows = differing
    .toSorted((a, b) => a.entry - b.entry)
    .flatMap(({ entry, request, error, differences, moreDifferences }) =>
      [
        ...(error ? [['no answer', 'an answer', error]] : []),
        ...differences.map(({ path, expected, actual }) => [path, expected ?? 'nothing', actual ?? 'nothing']),
        ...(moreDifferences ? [[`${moreDifferences} more`, '', '']] : []),
      ].map((cells) => [String(entry), request, ...cells]),
    );
  return { kind: 'table', head: ['Entry', 'Request', 'Where', 'Recorded', 'Now'], rows };
}

/** It has no counts: the host's status is some seconds old, and the impact has the exact ones. */
export function formatGeneratedTraffic({ hostId, summary }: ReplayView): string {
  if (!summary) return `Generated on ${hostId}, which has reported nothing`;
  return `Generated on ${hostId}${summary.differing.length > 0 ? '. These requests failed first' : ''}`;
}

function getGeneratedTrafficBlocks(replay: ReplayView): Block[] {
  const rows = (replay.summary?.differing ?? []).map(({ request, error = '' }) => [request, error]);
  const tables: Block[] = rows.length > 0 ? [{ kind: 'table', head: ['Request', 'Error'], rows }] : [];
  return [{ kind: 'text', text: `${formatGeneratedTraffic(replay)}.` }, ...tables];
}

export function trafficSections({ spec, replay }: RunView): Content['sections'] {
  if (!replay) return [];
  if (isGenerated(spec.traffic)) return [{ title: 'Generated traffic', blocks: getGeneratedTrafficBlocks(replay) }];
  const [title, source] = ['Replayed traffic', `${spec.traffic?.recording} from ${replay.hostId}`];
  if (!replay.summary)
    return [{ title, blocks: [{ kind: 'text', text: `${source}: the host has reported nothing.` }] }];
  const { sent, matched, differed, differing } = replay.summary;
  const shown = differed > differing.length ? ` The table has the first ${differing.length}.` : '';
  const text = `${source}: ${sent} sent, ${matched} matched, ${differed} differed.${shown}`;
  const tables = differing.length > 0 ? [differencesTable(differing)] : [];
  return [{ title, blocks: [{ kind: 'text', text }, ...tables] }];
}
