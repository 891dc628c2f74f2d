import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { AuditRecord } from '../../shared/audit/record.ts';
import { gist } from '../../shared/report/audit-words.ts';
import { counted, dateTime } from '../../shared/report/words.ts';
import { DAY } from '../../shared/units/duration.ts';
import { param, runPath, templatePath } from '../address.ts';
import { call, download, type Output } from '../api.ts';
import { useAction, useCall } from '../data.ts';
import { Await, Card, Empty, Heading, Notice, Trouble } from '../ui/layout.tsx';
import { Filters, Pager, Table } from '../ui/table.tsx';
import { Actor } from '../ui/words.tsx';

function dayStart(name: string, days: number): number | undefined {
  const date = param(name);
  return date === undefined ? undefined : Date.parse(date) + days * DAY;
}

function Subject({ record: { chain, template } }: { record: AuditRecord }): VNode {
  const [kind, id] = chain.split(':');
  if (!id) return <span>{chain}</span>;
  return (
    <>
      <a href={kind === 'run' ? runPath(id) : templatePath(id)}>{template ?? id}</a>
      <small>{kind === 'run' ? id : kind}</small>
    </>
  );
}

function Verified({ of: { records, awaitingSeal, problems } }: { of: Output<'verifyWhole'> }): VNode {
  const intact = problems.length === 0;
  return (
    <Notice tone={intact ? 'good' : 'bad'}>
      <strong>
        {intact ? 'The audit is intact.' : `The audit is NOT intact: ${counted(problems.length, 'problem')}.`}
      </strong>{' '}
      {counted(records, 'record')} checked.
      {awaitingSeal > 0 && ` ${awaitingSeal} are too new to be sealed, and were checked only against their chains.`}
      {!intact && (
        <ul>
          {problems.slice(0, 100).map(({ message }) => (
            <li key={message}>{message}</li>
          ))}
        </ul>
      )}
    </Notice>
  );
}

export function AuditPage(): VNode {
  const span = { from: dayStart('from', 0), to: dayStart('to', 1) };
  const filter = { ...span, run: param('run'), template: param('template'), app: param('app') };
  const records = useCall('listAudit', { ...filter, order: 'newest', after: param('after'), limit: 50 });
  const [verified, setVerified] = useState<{ days: string; result: Output<'verifyWhole'> }>();
  const days = JSON.stringify(span);
  const verify = useAction(async () => {
    setVerified(undefined);
    setVerified({ days, result: await call('verifyWhole', span) });
  });
  const save = useAction(async (format: 'csv' | 'jsonl') => {
    const { text } = await call('exportAudit', { ...filter, format });
    // Excel reads a file without the mark in the local code page.
    download(`squall-audit.${format}`, format === 'csv' ? `\uFEFF${text}` : text);
  });
  return (
    <>
      <Heading title="Audit" about="Who did what, in hash chains that are sealed in write-once storage.">
        <button type="button" disabled={save.busy} onClick={() => save.run('csv')}>
          Export CSV
        </button>
        <button type="button" disabled={save.busy} onClick={() => save.run('jsonl')}>
          Export JSON Lines
        </button>
        <button type="button" class="primary" disabled={verify.busy} onClick={() => verify.run()}>
          {verify.busy ? 'Verifying…' : (span.from ?? span.to) ? 'Verify these days' : 'Verify'}
        </button>
      </Heading>
      <Trouble error={verify.error ?? save.error} />
      {verified?.days === days && <Verified of={verified.result} />}
      <Filters
        of={[
          ['template', 'Template id'],
          ['run', 'Run id'],
          ['app', 'App'],
          ['from', 'First day (UTC)', 'date'],
          ['to', 'Last day (UTC)', 'date'],
        ]}
      />
      <Card>
        <Await of={records}>
          {({ items, next }) => (
            <>
              {items.length === 0 ? (
                <Empty title={next ? 'No match among these records' : 'No records'}>
                  {next
                    ? 'The next page searches further back.'
                    : 'Every run, edit, approval and use of the kill switch leaves one.'}
                </Empty>
              ) : (
                <Table
                  label="Audit records"
                  head={['Time', 'Action', 'Subject', 'Actor', 'Detail']}
                  rows={items.map((record) => [
                    record.hash,
                    <time>{dateTime(record.at)}</time>,
                    <span class="name short">{record.action}</span>,
                    <Subject record={record} />,
                    <Actor arn={record.actor} />,
                    <details>
                      <summary>{gist(record.detail) || 'Record'}</summary>
                      <pre>{JSON.stringify(record, null, 2)}</pre>
                    </details>,
                  ])}
                />
              )}
              <Pager next={next} />
            </>
          )}
        </Await>
      </Card>
    </>
  );
}
