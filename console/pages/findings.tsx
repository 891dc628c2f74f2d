import type { VNode } from 'preact';
import { counted } from '../../shared/report/words.ts';
import type { Finding } from '../../shared/results/finding.ts';
import { formatImpact } from '../../shared/verdict/impact.ts';
import { param, runPath } from '../address.ts';
import { useCall } from '../data.ts';
import { Await, Badge, Card, Empty, Heading } from '../ui/layout.tsx';
import { Pager } from '../ui/table.tsx';
import { Actor, Time } from '../ui/words.tsx';

const TONES = { P0: 'bad', P1: 'warn', P2: 'plain' } as const;

export function Priority({ of }: { of: Finding['priority'] }): VNode {
  return <Badge tone={TONES[of]}>{of}</Badge>;
}

function FindingCard({ finding }: { finding: Finding }): VNode {
  const { priority, title, template, occurrences, openedAt, closed, evidence, recommendation } = finding;
  return (
    <Card>
      <div class="padded stack tight">
        <div class="row">
          <Priority of={priority} />
          <h2>{title}</h2>
        </div>
        <p class="muted">
          Seen {counted(occurrences, 'time')} by <a href={`/runs?template=${template}`}>{template}</a>, opened{' '}
          <Time at={openedAt} />.{' '}
          {closed?.dismissal && (
            <>
              Dismissed <Time at={closed.at} /> by <Actor arn={closed.dismissal.by} />: {closed.dismissal.reason}
            </>
          )}
          {closed?.runId && (
            <>
              Closed <Time at={closed.at} /> by <a href={runPath(closed.runId)}>a run that passed</a>.
            </>
          )}
        </p>
        {evidence[0]?.impact && (
          <p>
            <strong>Impact:</strong> {formatImpact(evidence[0].impact)}
          </p>
        )}
        <p>
          <strong>To mend it:</strong> {recommendation}
        </p>
        <details>
          <summary>Evidence from {counted(evidence.length, 'run')}</summary>
          <ul class="plain-list">
            {evidence.map(({ runId, at, reason }) => (
              <li key={runId}>
                <a href={runPath(runId)}>
                  <Time at={at} exact />
                </a>
                : {reason}
              </li>
            ))}
          </ul>
        </details>
      </div>
    </Card>
  );
}

export function FindingsPage(): VNode {
  const state = param('state') === 'closed' ? 'closed' : 'open';
  const findings = useCall('listFindings', { state, after: param('after'), limit: 25 }, { everyMs: 30_000 });
  return (
    <>
      <Heading
        title="Findings"
        about="Weaknesses that runs have found. One closes when the same experiment passes, at least as wide and as long."
      >
        <nav class="tabs" aria-label="State">
          <a href="/findings" aria-current={state === 'open'}>
            Open
          </a>
          <a href="/findings?state=closed" aria-current={state === 'closed'}>
            Closed
          </a>
        </nav>
      </Heading>
      <Await of={findings}>
        {({ items, next }) => (
          <>
            {items.map((finding) => (
              <FindingCard key={finding.id} finding={finding} />
            ))}
            {items.length === 0 && (
              <Card>
                <Empty title={`No ${state} findings`}>
                  The <a href="/coverage">coverage</a> shows what has not been tried.
                </Empty>
              </Card>
            )}
            <Pager next={next} />
          </>
        )}
      </Await>
    </>
  );
}
