import type { VNode } from 'preact';
import { shortActor } from '../../shared/report/audit-words.ts';
import { chartsOf, runSpan } from '../../shared/report/charts.ts';
import { type Cell, checkRows, cleanupCell } from '../../shared/report/content.ts';
import { reportHtml } from '../../shared/report/html.ts';
import { consoleLinks, type ReportContext } from '../../shared/report/links.ts';
import { reportMarkdown } from '../../shared/report/markdown.ts';
import { measureWords } from '../../shared/report/measures.ts';
import { timeline } from '../../shared/report/timeline.ts';
import { clockTime, PHASE_WORDS } from '../../shared/report/words.ts';
import type { RunView } from '../../shared/run/run.ts';
import { templatePath } from '../address.ts';
import { call, download } from '../api.ts';
import { ahead, useCall, useSession } from '../data.ts';
import { MetricChart } from '../ui/chart.tsx';
import { Confirm } from '../ui/confirm.tsx';
import { Await, Card, Empty, Facts, Heading, Notice, Tiles } from '../ui/layout.tsx';
import { Actor, RunState, Time, toneOf } from '../ui/words.tsx';
import { CellText, liveTiles, Steps } from './run-steps.tsx';

function Actions({ run, context }: { run: RunView; context?: ReportContext }): VNode {
  return (
    <>
      {context && (
        <>
          <button type="button" onClick={() => download(`squall-${run.id}.html`, reportHtml(run, context))}>
            Download report
          </button>
          <button type="button" onClick={() => download(`squall-${run.id}.md`, reportMarkdown(run, context))}>
            As Markdown
          </button>
        </>
      )}
      {run.verdict === null && (
        <Confirm
          label="Abort"
          look="danger"
          question="Abort this run?"
          verb="Abort the run"
          withReason
          act={(reason) => ahead(() => call('abortRun', { id: run.id, reason }))}
        >
          <p>Its faults are undone now. Other runs go on.</p>
        </Confirm>
      )}
    </>
  );
}

function Timeline({ run }: { run: RunView }): VNode {
  const { by = '' } = run.trigger;
  return (
    <Card title="Timeline" aside={<span class="muted">UTC</span>}>
      <ol class="timeline">
        {timeline(run).map(({ key, at, words, bad }) => (
          <li key={key} class={bad ? 'bad' : ''}>
            <time>{clockTime(at)}</time>
            <span>{words.replace(by, shortActor(by))}</span>
          </li>
        ))}
        {run.verdict === null && (
          <li class="now">
            <time>now</time>
            <span>{PHASE_WORDS[run.phase]}</span>
          </li>
        )}
      </ol>
    </Card>
  );
}

function About({ run, context }: { run: RunView; context?: ReportContext }): VNode {
  const { id, template, templateVersion, trigger, spec, apps } = run;
  const links = context ? consoleLinks(apps, runSpan(run), context) : [];
  return (
    <Card title="About this run">
      <Facts
        of={[
          ['Run', <code>{id}</code>],
          [
            'Template',
            templateVersion === null ? (
              `${template} (not stored)`
            ) : (
              <a href={`${templatePath(template)}?version=${templateVersion}`}>
                {template}, version {templateVersion}
              </a>
            ),
          ],
          [
            'Trigger',
            <>
              {trigger.kind}{' '}
              {trigger.by && (
                <>
                  by <Actor arn={trigger.by} />
                </>
              )}
            </>,
          ],
          ['Started', <Time at={run.createdAt} exact />],
          ['Services', apps.join(', ')],
          ['Owner', spec.owner],
          ['Audit', <a href={`/audit?run=${id}`}>This run's records</a>],
          [
            'Logs',
            links.length > 0 &&
              links.map(({ text, url }) => (
                <p key={url}>
                  <a href={url} target="_blank" rel="noreferrer">
                    {text}
                  </a>
                </p>
              )),
          ],
        ]}
      />
    </Card>
  );
}

function Run({ run }: { run: RunView }): VNode {
  const { session } = useSession();
  const context = session && { apps: session.policy.apps, region: session.region };
  const charts = run.startedAt === null ? [] : chartsOf(run, Date.now());
  const measures: [string, Cell][] = [...cleanupCell(run), ...measureWords(run)];
  const checks = checkRows(run).map(([kind, words]): [string, string] => [String(kind), String(words)]);
  return (
    <>
      <Heading title={run.spec.name ?? run.template} about={run.spec.description} badge={<RunState run={run} />}>
        <Actions run={run} context={context} />
      </Heading>
      {run.verdict && (
        <Notice tone={toneOf(run.verdict)}>
          <strong class="verdict">{run.verdict}</strong> {run.reason}
        </Notice>
      )}
      <Tiles of={run.verdict ? measures.map(([name, cell]) => [name, <CellText of={cell} />]) : liveTiles(run)} />
      <div class="with-aside">
        <div class="stack">
          <Card title="Metrics" aside={<span class="muted">UTC</span>}>
            {charts.length > 0 ? (
              <div class="charts">
                {charts.map((chart) => (
                  <MetricChart key={chart.name} chart={chart} />
                ))}
              </div>
            ) : (
              <Empty title="Nothing to plot">
                {run.startedAt === null
                  ? 'The run has not started.'
                  : 'List metrics under observability in the template to see them here.'}
              </Empty>
            )}
          </Card>
          {checks.length > 0 && (
            <Card title="What counts as healthy">
              <Facts of={checks} />
            </Card>
          )}
        </div>
        <div class="stack">
          <Timeline run={run} />
          <About run={run} context={context} />
        </div>
      </div>
      <Steps run={run} />
    </>
  );
}

export function RunPage({ id }: { id: string }): VNode {
  // A quarantined host can be confirmed clean after the verdict.
  const everyMs = ({ verdict, cleanup }: RunView): number => (!verdict ? 1000 : cleanup === 'unconfirmed' ? 10_000 : 0);
  const run = useCall('getRun', { id }, { everyMs });
  return (
    <>
      {!run.data && <Heading title="Run" />}
      <Await of={run}>{(data) => <Run run={data} />}</Await>
    </>
  );
}
