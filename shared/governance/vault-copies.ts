import type { AuditRecord } from '../audit/record.ts';
import { sealRecords } from '../audit/seal.ts';
import { readChain } from '../audit/store.ts';
import type { Uses } from '../ports/services.ts';
import { reportHtml } from '../report/html.ts';
import { viewRun } from '../run/views.ts';
import { readVersion } from './versions.ts';

/** Copies what a record refers to: the template version that was approved, or the run that got its verdict. */
export async function copyToVault(s: Uses<'vault' | 'policy'>, record: AuditRecord, region: string): Promise<void> {
  const { action, chain, template, detail } = record;
  if (action === 'template-approved' && template) {
    const version = await readVersion(s, template, Number(detail.version));
    if (version)
      await s.vault.put(`templates/${template}/${version.version}.json`, JSON.stringify({ format: 1, ...version }));
  }
  if (action === 'verdict') {
    const view = await viewRun(s, chain.replace(/^run:/, ''), true);
    if (!view) return;
    await s.vault.put(`runs/${view.id}/run.json`, JSON.stringify({ format: 1, ...view }));
    await s.vault.put(`runs/${view.id}/report.html`, reportHtml(view, { apps: s.policy.apps, region }));
  }
}

/** Puts a finished run beyond tampering without waiting for the sweeper. Skips, which are many, are left to it. */
export async function sealRun(s: Uses<'vault' | 'policy'>, runId: string, region: string): Promise<void> {
  const records = await readChain(s, `run:${runId}`);
  if (!records.some(({ action }) => action === 'verdict')) return;
  await sealRecords(s, records, (record) => copyToVault(s, record, region));
}
