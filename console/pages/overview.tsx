import type { VNode } from 'preact';
import type { ServiceSummary } from '../../shared/api/routes.ts';
import { counted } from '../../shared/report/words.ts';
import type { SelfCheckResult } from '../../shared/triggers/self-check-result.ts';
import { DAY } from '../../shared/units/duration.ts';
import { runPath, templatePath } from '../address.ts';
import { type Loaded, useCall, useSession } from '../data.ts';
import { Trend } from '../ui/chart.tsx';
import { Await, Badge, Card, Empty, Heading, Notice, Tiles } from '../ui/layout.tsx';
import { Table } from '../ui/table.tsx';
import { Time } from '../ui/words.tsx';
import { Priority } from './findings.tsx';
import { Quarantine } from './hosts.tsx';
import { RunTable } from './runs.tsx';
import { Week } from './week.tsx';

const SLOWLY = { everyMs: 15_000 };
const FINDINGS_SHOWN = 6;
const SERVICES_SHOWN = 12;

function selfCheckTile({
  data,
  error,
}: Loaded<{ latest: SelfCheckResult | null }>): [string, VNode | string, (VNode | string)?] {
  const latest = data?.latest;
  if (!data) return ['Self-check', error ? 'Unknown' : '…'];
  if (!latest) return ['Self-check', 'Not run yet', 'It runs once a day'];
  const [tone, word] =
    latest.problems.length > 0
      ? ['bad', 'Failed']
      : Date.now() - latest.at > 2 * DAY
        ? ['bad', 'Overdue']
        : ['good', 'Passed'];
  const when = <Time at={latest.at} />;
  return [
    'Self-check',
    <span class={tone}>{word}</span>,
    latest.runId ? <a href={runPath(latest.runId)}>{when}</a> : when,
  ];
}

export function Score({ service: { score, regressions } }: { service: ServiceSummary }): VNode {
  const [worse] = regressions;
  return (
    <span class="row">
      {score === null ? <span class="muted">none</span> : <strong class="score">{score}</strong>}
      {worse && (
        <a
          href={templatePath(worse.template)}
          title={`${worse.template} fell from ${worse.from} to ${worse.to}${worse.deployment ? ` after deployment ${worse.deployment.id}` : ''}`}
        >
          <Badge tone="bad">regressed</Badge>
        </a>
      )}
    </span>
  );
}

export function OverviewPage(): VNode {
  const { status } = useSession();
  const findings = useCall('listFindings', { limit: FINDINGS_SHOWN }, SLOWLY);
  const services = useCall('listServices', { limit: SERVICES_SHOWN }, SLOWLY);
  const selfCheck = useCall('selfCheck', {}, { everyMs: 60_000 });
  const recent = useCall('listRuns', { limit: 5 }, { everyMs: 5000 });
  const { runs, faulted, quarantined } = (!status.error && status.data) || {};
  const unknown = status.error ? 'Unknown' : '…';
  const problems = selfCheck.data?.latest?.problems ?? [];
  return (
    <>
      <Heading title="Overview" about="What is running, what broke and what comes next.">
        <a class="button primary" href="/new-template">
          New template
        </a>
      </Heading>
      <Tiles
        of={[
          ['Live runs', runs?.length ?? unknown, faulted && `${counted(faulted.length, 'target')} faulted now`],
          [
            'Open findings',
            findings.data
              ? `${findings.data.items.length}${findings.data.next ? '+' : ''}`
              : findings.error
                ? 'Unknown'
                : '…',
            findings.data?.items[0] ? `The worst is ${findings.data.items[0].priority}` : 'Weaknesses that runs found',
          ],
          [
            'Quarantined',
            <span class={quarantined?.length ? 'bad' : ''}>{quarantined?.length ?? unknown}</span>,
            'Targets not confirmed clean',
          ],
          selfCheckTile(selfCheck),
        ]}
      />
      {problems.length > 0 && (
        <Notice tone="bad">
          <strong>The self-check failed.</strong> {problems.join(' ')}
        </Notice>
      )}
      <Quarantine />
      {runs && runs.length > 0 && (
        <Card title="Live runs">
          <RunTable label="Live runs" runs={runs} />
        </Card>
      )}
      <Week />
      <div class="halves">
        <Card title="Open findings" aside={<a href="/findings">All findings</a>}>
          <Await of={findings}>
            {({ items }) =>
              items.length === 0 ? (
                <Empty title="No open findings">A run that fails opens one, with advice on mending it.</Empty>
              ) : (
                <ul class="list">
                  {items.map(({ id, priority, title, evidence: [latest] }) => (
                    <li key={id}>
                      <Priority of={priority} />
                      <a href={runPath(latest?.runId ?? '')}>{title}</a>
                    </li>
                  ))}
                </ul>
              )
            }
          </Await>
        </Card>
        <Card title="Resilience scores" aside={<a href="/coverage">All services</a>}>
          <Await of={services}>
            {({ items }) =>
              items.length === 0 ? (
                <Empty title="No scores yet">A service gets one from its first run that passes or fails.</Empty>
              ) : (
                <Table
                  label="Scores"
                  head={['Service', 'Score', 'Trend']}
                  rows={items.map((one) => [one.app, one.app, <Score service={one} />, <Trend scores={one.trend} />])}
                />
              )
            }
          </Await>
        </Card>
      </div>
      <Card title="Latest runs" aside={<a href="/runs">All runs</a>}>
        <Await of={recent}>{({ items }) => <RunTable label="Latest runs" runs={items} />}</Await>
      </Card>
    </>
  );
}
