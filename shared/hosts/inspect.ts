import { HOSTS_PER_COMMAND } from '../ports/commands.ts';
import type { Uses } from '../ports/services.ts';
import type { Key } from '../ports/table.ts';
import { attempt } from '../run/attempt.ts';
import { inBatches, mapAtOnce } from '../store/batches.ts';
import { MINUTE } from '../units/duration.ts';
import { awaitResults } from './await-results.ts';
import { hostFaults, toolsLacking } from './tools.ts';

export interface Inspection {
  at: number;
  /** The newest agent on the host. Null until its first run, which downloads one. */
  agentVersion: string | null;
  /** Those whose tools are there. A fault's own setup has the last word, on the kernel for one. */
  faults: string[];
  /** By fault, the tools that it lacks. */
  lacking: Record<string, string[]>;
  /** Why the host cannot read the lease bucket, if it cannot. */
  s3Problem: string | null;
}

const FRESH_MS = 10 * MINUTE;
const ANSWER_WITHIN_MS = 12_000;
const PROBE_KEY = 'probe';

export function parseInspection(output: string, at: number): Inspection | undefined {
  const line = (name: string): string | undefined => new RegExp(`^${name} ?(.*)$`, 'm').exec(output)?.[1];
  const [absent, s3] = [line('absent')?.split(' '), line('s3')];
  if (!absent || s3 === undefined) return undefined;
  const offered = hostFaults()
    .filter(({ family }) => !line('confined') || family === 'none' || family === 'process')
    .filter(({ processor }) => !processor || processor === line('processor'));
  const needs = offered.map((fault): [string, string[]] => [fault.type, toolsLacking(fault, absent)]);
  return {
    at,
    agentVersion: line('agent')?.slice(0, 12) || null,
    faults: needs.filter(([, tools]) => tools.length === 0).map(([type]) => type),
    lacking: Object.fromEntries(needs.filter(([, tools]) => tools.length > 0)),
    s3Problem: s3 === 'ok' ? null : s3,
  };
}

function inspectionKey(hostId: string): Key {
  return { partition: `host#${hostId}`, sort: 'inspection' };
}

/** Asks the hosts that were not asked in the last minutes, or all with `fresh`. One that does not answer is left out. */
export async function inspectHosts(
  s: Uses<'inspector' | 'commands' | 'leases'>,
  hostIds: string[],
  fresh: boolean,
): Promise<Record<string, Inspection>> {
  const found: Record<string, Inspection> = {};
  await mapAtOnce(fresh ? [] : hostIds, async (id) => {
    const known = (await s.table.get<Inspection>(inspectionKey(id)))?.value;
    // A host with no agent is asked again, since its first run would change the answer.
    if (known?.agentVersion && s.clock.now() - known.at < FRESH_MS) found[id] = known;
  });
  const due = hostIds.filter((id) => !found[id]);
  if (due.length === 0) return found;

  await s.leases.put(PROBE_KEY, '');
  const [probeUrl, until] = [await s.leases.signRead(PROBE_KEY), s.clock.now() + ANSWER_WITHIN_MS];
  await mapAtOnce(inBatches(due, HOSTS_PER_COMMAND), (batch) =>
    attempt(s, 'inspect hosts', async () => {
      const commandId = await s.inspector.inspect(batch, probeUrl);
      const results = await awaitResults(s.clock, s.commands, { commandId, hostCount: batch.length, until });
      await mapAtOnce(results, async ({ hostId, output }) => {
        const inspection = parseInspection(output, s.clock.now());
        if (!inspection) return;
        found[hostId] = inspection;
        await s.table.put(inspectionKey(hostId), inspection, { expiresAt: inspection.at + FRESH_MS });
      });
    }),
  );
  return found;
}
