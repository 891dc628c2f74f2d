import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Stamp } from '../../shared/governance/stored-template.ts';
import { dateTime } from '../../shared/report/words.ts';
import { navigate, param, runPath, templatePath, withQuery } from '../address.ts';
import { call, type Output } from '../api.ts';
import { ahead, refresh, useAction, useCall } from '../data.ts';
import { toLines } from '../editor/merge.ts';
import { Confirm } from '../ui/confirm.tsx';
import { Difference } from '../ui/difference.tsx';
import { Await, Card, Facts, Heading, Notice, Trouble } from '../ui/layout.tsx';
import { PlanView } from '../ui/plan.tsx';
import { Actor, Readiness, Time } from '../ui/words.tsx';
import { RunTable } from './runs.tsx';
import { startsWhen } from './templates.tsx';

type Stored = { template: Output<'getTemplate'> };

/** The CLI's remedies, for those that have a button here. */
const REMEDIES: Record<string, string> = {
  'no-manual-run': 'Choose Run now.',
  'not-approved': 'Choose Approve.',
  paused: 'Choose Resume.',
  expired: 'Choose Renew.',
  'no-check': 'Edit it, and add an assertion or a guard.',
};

function Stamped({ of: { at, by } }: { of: Stamp }): VNode {
  return (
    <span>
      <Time at={at} /> by <Actor arn={by} />
    </span>
  );
}

function Preview({ id }: { id: string }): VNode {
  return <Await of={useCall('plan', { templateId: id })}>{(plan) => <PlanView of={plan} />}</Await>;
}

/** It names the version, so that an edit made meanwhile is not approved unseen. */
function Approve({ template: { id, version } }: Stored): VNode {
  return (
    <Confirm
      label="Approve"
      question={`Approve version ${version}?`}
      verb="Approve"
      act={() => call('approve', { id, version })}
    >
      <p>
        It may then run on its schedule and triggers with nobody watching. An edit to what it does ends the approval.
      </p>
    </Confirm>
  );
}

function Actions({ template }: Stored): VNode {
  const { id, version, paused, blockers, approval } = template;
  // The same for every try, so that asking again after a lost answer starts no second run.
  const [requestId] = useState(() => crypto.randomUUID());
  const resume = useAction(() => call('resume', { id }).then(refresh));
  const start = async (): Promise<void> =>
    navigate(runPath((await call('startRun', { templateId: id, version, requestId })).id));
  return (
    <>
      <Trouble error={resume.error} />
      <a class="button" href={`${templatePath(id)}/edit`}>
        Edit
      </a>
      {(!approval || blockers.some(({ code }) => code === 'not-approved')) && <Approve template={template} />}
      {paused ? (
        <button type="button" onClick={() => resume.run()}>
          Resume
        </button>
      ) : (
        <Confirm
          label="Pause"
          question={`Pause ${id}?`}
          verb="Pause"
          withReason
          act={(reason) => ahead(() => call('pause', { id, reason }))}
        >
          <p>Its live runs are aborted, and none starts until it is resumed.</p>
        </Confirm>
      )}
      <Confirm
        label="Run now"
        look="primary"
        question={`Run version ${version} of ${id} now?`}
        verb="Start the run"
        act={start}
      >
        <Preview id={id} />
      </Confirm>
    </>
  );
}

function Changes({ id, version }: { id: string; version: number }): VNode {
  const after = useCall('templateText', { id, version });
  const before = useCall('templateText', { id, version: Math.max(1, version - 1) });
  return (
    <Card
      title={`Version ${version}`}
      aside={version > 1 && <span class="muted">Changes from version {version - 1}</span>}
    >
      <Await
        of={{
          data: before.data && after.data && ([before.data, after.data] as const),
          error: after.error ?? before.error,
        }}
      >
        {([older, newer]) => <Difference before={toLines(older.source)} after={toLines(newer.source)} />}
      </Await>
    </Card>
  );
}

function Details({ template }: Stored): VNode {
  const { id, spec, nextAt, approval, cleanRun, expiresAt, versions, blockers } = template;
  const shown = Number(param('version') ?? template.version);
  const [renewedUntil, setRenewedUntil] = useState<number>();
  const upkeep = useAction(async () => {
    setRenewedUntil((await call('renew', { id })).expiresAt);
    refresh();
  });
  return (
    <>
      <Heading title={spec.name ?? id} about={spec.description} badge={<Readiness blockers={blockers} />}>
        <Actions template={template} />
      </Heading>
      {blockers.length > 0 && (
        <Notice tone="warn">
          <strong>It will not run unattended yet.</strong>
          <ul>
            {blockers.map(({ code, reason, remedy }) => (
              <li key={code}>
                {reason}. {REMEDIES[code] ?? <code>{remedy}</code>}
              </li>
            ))}
          </ul>
        </Notice>
      )}
      <div class="with-aside">
        <Changes id={id} version={shown} />
        <div class="stack">
          <Card title="About">
            <Facts
              of={[
                ['Id', <code>{id}</code>],
                ['Starts', startsWhen(spec)],
                ['Next due', nextAt && <Time at={nextAt} exact />],
                ['Owner', spec.owner],
                [
                  'Approved',
                  approval ? (
                    <>
                      Version {approval.version}, <Stamped of={approval} />
                    </>
                  ) : (
                    'No'
                  ),
                ],
                [
                  'Clean run',
                  cleanRun ? (
                    <a href={runPath(cleanRun.id)}>
                      <Time at={cleanRun.at} />
                    </a>
                  ) : (
                    'None'
                  ),
                ],
                ['Expires', <Time at={expiresAt} />],
              ]}
            />
            <Trouble error={upkeep.error} />
            {renewedUntil === expiresAt && <Notice tone="good">Renewed until {dateTime(expiresAt)}.</Notice>}
            <div class="pager">
              <button type="button" onClick={() => upkeep.run()}>
                Renew
              </button>
              <Confirm
                label="Delete"
                look="danger"
                question={`Delete ${id}?`}
                verb="Delete the template"
                act={() => call('deleteTemplate', { id }).then(() => navigate('/templates'))}
              >
                <p>Its schedule is removed and its live runs are aborted. Past runs and the audit stay.</p>
              </Confirm>
            </div>
          </Card>
          <Card title="History" aside={<a href={`/audit?template=${id}`}>Audit</a>}>
            <ol class="list history">
              {versions.map(({ version, ...stamp }) => (
                <li key={version}>
                  <a href={withQuery({ version })} aria-current={version === shown}>
                    Version {version}
                  </a>
                  <small>
                    <Stamped of={stamp} />
                  </small>
                </li>
              ))}
            </ol>
          </Card>
        </div>
      </div>
    </>
  );
}

export function TemplatePage({ id }: { id: string }): VNode {
  const template = useCall('getTemplate', { id }, { everyMs: 10_000 });
  const runs = useCall('listRuns', { template: id, limit: 10 }, { everyMs: 10_000 });
  return (
    <>
      {!template.data && <Heading title="Template" />}
      <Await of={template}>{(data) => <Details template={data} />}</Await>
      {template.data && (
        <Card title="Latest runs" aside={<a href={`/runs?template=${id}`}>All its runs</a>}>
          <Await of={runs}>{({ items }) => <RunTable label="Latest runs" runs={items} />}</Await>
        </Card>
      )}
    </>
  );
}
