import type { VNode } from 'preact';
import type { FaultForm } from '../../shared/api/console-calls.ts';
import type { ServiceSummary } from '../../shared/api/routes.ts';
import { dateTime } from '../../shared/report/words.ts';
import { param } from '../address.ts';
import { useCall } from '../data.ts';
import { Trend } from '../ui/chart.tsx';
import { Await, Card, Empty, Heading } from '../ui/layout.tsx';
import { Pager, Table } from '../ui/table.tsx';
import { Score } from './overview.tsx';

const MARKS = { passed: ['✓', 'good'], failed: ['✕', 'bad'], stale: ['◷', 'warn'], 'never tried': ['+', 'untried'] };

/** A failure counts until a later run passes, however old it is. */
function Cell({
  service: { app, tried },
  family,
  faults,
}: {
  service: ServiceSummary;
  family: string;
  faults: FaultForm[];
}): VNode {
  const uses = faults.flatMap(({ type }) => (tried[type] ? [{ type, ...tried[type] }] : []));
  const failed = uses.some(({ verdict }) => verdict === 'failed');
  const state = failed
    ? 'failed'
    : uses.length === 0
      ? 'never tried'
      : uses.every(({ stale }) => stale)
        ? 'stale'
        : 'passed';
  const [mark, tone] = MARKS[state];
  const next = faults.find(({ type }) => !tried[type]) ?? faults[0];
  const href = failed ? '/findings' : `/new-template?${new URLSearchParams({ app, fault: next?.type ?? '' })}`;
  const details = uses.map(({ type, verdict, at }) => `${type} ${verdict} ${dateTime(at).slice(0, 10)}`);
  const words = [`${app}, ${family}: ${state}`, ...details].join('\n');
  return (
    <a class={`cell ${tone}`} href={href} title={words} aria-label={words}>
      {mark} {uses.length > 0 && `${uses.length}/${faults.length}`}
    </a>
  );
}

export function CoveragePage(): VNode {
  const services = useCall('listServices', { after: param('after'), limit: 40 }, { everyMs: 60_000 });
  const forms = useCall('forms', {});
  const faults = forms.data?.faults.filter(({ family }) => family !== 'none' && family !== 'traffic') ?? [];
  const families = [...Map.groupBy(faults, ({ family }) => family)];
  return (
    <>
      <Heading
        title="Coverage"
        about="Each service against each family of faults, with how many of the family were tried. Choose a gap to write its template."
      />
      <p class="row legend">
        {Object.entries(MARKS).map(([state, [mark, tone]]) => (
          <span key={state}>
            <span class={`cell ${tone}`} aria-hidden="true">
              {mark}
            </span>{' '}
            {state === 'stale' ? 'stale: over 90 days old' : state}
          </span>
        ))}
      </p>
      <Card>
        <Await of={{ data: forms.data && services.data, error: services.error ?? forms.error }}>
          {({ items, next }) =>
            items.length === 0 ? (
              <Empty title="No services yet">
                A service shows once it is under <code>apps</code> in squall.yaml, or has had a run.
              </Empty>
            ) : (
              <div class="matrix">
                <Table
                  label="Coverage"
                  grid
                  head={['Service', 'Score', 'Trend', ...families.map(([family]) => family)]}
                  rows={items.map((service) => [
                    service.app,
                    <span class="name">{service.app}</span>,
                    <Score service={service} />,
                    <Trend scores={service.trend} />,
                    ...families.map(([family, members]) => (
                      <Cell key={family} service={service} family={family} faults={members} />
                    )),
                  ])}
                />
                <Pager next={next} />
              </div>
            )
          }
        </Await>
      </Card>
    </>
  );
}
