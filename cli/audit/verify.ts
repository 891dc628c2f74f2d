import type { AuditProblem, Verification } from '../../shared/audit/verification.ts';
import type { Call } from '../../shared/aws/api-client.ts';
import type { TimeSpan } from '../time-span.ts';

/** Every page of a verification, added up. */
export async function verifyWhole(call: Call, { from, to }: TimeSpan): Promise<Omit<Verification, 'next'>> {
  const total = { records: 0, awaitingSeal: 0 };
  const distinct = new Map<string, AuditProblem>();
  let after: string | undefined;
  do {
    const page = await call('verifyAudit', { from, to, after });
    total.records += page.records;
    total.awaitingSeal += page.awaitingSeal;
    for (const problem of page.problems) distinct.set(JSON.stringify(problem), problem);
    after = page.next ?? undefined;
  } while (after !== undefined);
  return { ...total, problems: [...distinct.values()] };
}
