import type { VNode } from 'preact';
import { describeSchedule } from '../../shared/schedule/words.ts';
import type { Template } from '../../shared/template/template.ts';
import { param, templatePath } from '../address.ts';
import { useCall } from '../data.ts';
import { Await, Card, Empty, Heading } from '../ui/layout.tsx';
import { Filters, Pager, Table } from '../ui/table.tsx';
import { Readiness, Time } from '../ui/words.tsx';

export function startsWhen({ schedule, triggers }: Template): string {
  const events = triggers.map((one) =>
    one.on === 'deploy' ? `After a deployment of ${one.application}` : `On the alarm ${one.alarm}`,
  );
  return [schedule && describeSchedule(schedule), ...events].filter(Boolean).join('; ') || 'By hand';
}

export function TemplatesPage(): VNode {
  const prefix = param('prefix');
  const templates = useCall('listTemplates', { prefix, after: param('after'), limit: 50 }, { everyMs: 30_000 });
  return (
    <>
      <Heading title="Templates" about="The experiments that are stored, and whether each may run unattended.">
        <a class="button primary" href="/new-template">
          New template
        </a>
      </Heading>
      <Filters of={[['prefix', 'Id starts with']]} />
      <Card>
        <Await of={templates}>
          {({ items, next }) => (
            <>
              {items.length === 0 ? (
                <Empty title={prefix ? `No id starts with "${prefix}"` : 'No templates'}>
                  <a href="/new-template">Write one here</a>, or store a file with <code>squall apply FILE</code>.
                </Empty>
              ) : (
                <Table
                  label="Templates"
                  head={['Template', 'State', 'Faults', 'Starts', 'Next due', 'Owner']}
                  rows={items.map(({ id, spec, blockers, nextAt }) => [
                    id,
                    <>
                      <a class="name" href={templatePath(id)}>
                        {id}
                      </a>
                      <small class="clipped">{spec.name}</small>
                    </>,
                    <Readiness blockers={blockers} />,
                    <code>{[...new Set(spec.steps.flat().map(({ type }) => type))].join(', ')}</code>,
                    startsWhen(spec),
                    nextAt && <Time at={nextAt} />,
                    <span class="short">{spec.owner}</span>,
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
