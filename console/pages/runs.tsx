import type { VNode } from 'preact';
import { roughly } from '../../shared/report/words.ts';
import type { RunSummary } from '../../shared/run/run.ts';
import { param, runPath } from '../address.ts';
import { useCall } from '../data.ts';
import { Await, Card, Empty, Heading } from '../ui/layout.tsx';
import { Filters, Pager, Table } from '../ui/table.tsx';
import { RunState, Time } from '../ui/words.tsx';

export function RunTable({ label, runs }: { label: string; runs: RunSummary[] }): VNode {
  if (runs.length === 0)
    return (
      <Empty title="No runs">
        Each <a href="/templates">template</a> has a Run now button.
      </Empty>
    );
  return (
    <Table
      label={`${label}, as a table`}
      head={['Run', 'Result', 'Faults', 'Services', 'Trigger', 'Started', 'Took']}
      rows={runs.map((run) => [
        run.id,
        <>
          <a class="name" href={runPath(run.id)}>
            {run.template}
          </a>
          <small class="clipped" title={run.reason ?? ''}>
            {run.reason ?? run.id}
          </small>
        </>,
        <RunState run={run} />,
        <code>{run.faults.join(', ')}</code>,
        run.apps.join(', '),
        run.trigger.kind,
        <Time at={run.createdAt} />,
        run.endedAt && <span class="short">{roughly(run.endedAt - run.createdAt)}</span>,
      ])}
    />
  );
}

export function RunsPage(): VNode {
  const runs = useCall(
    'listRuns',
    { template: param('template'), after: param('after'), limit: 50 },
    { everyMs: 5000 },
  );
  return (
    <>
      <Heading title="Runs" about="Every run and every skipped slot, newest first." />
      <Filters of={[['template', 'Template id']]} />
      <Card>
        <Await of={runs}>
          {({ items, next }) => (
            <>
              <RunTable label="Runs" runs={items} />
              <Pager next={next} />
            </>
          )}
        </Await>
      </Card>
    </>
  );
}
