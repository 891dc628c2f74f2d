import type { VNode } from 'preact';
import { useEffect, useMemo, useState } from 'preact/hooks';
import { differencesTable } from '../../shared/report/traffic.ts';
import { countsInWords } from '../../shared/traffic/har/notes.ts';
import { param, runPath, withQuery } from '../address.ts';
import { call, type Output } from '../api.ts';
import { useAction, useCall } from '../data.ts';
import { Await, Badge, Card, Empty, Heading, Notice, Tiles, Trouble } from '../ui/layout.tsx';
import { Filters, Pager, Table } from '../ui/table.tsx';
import { Actor, Time } from '../ui/words.tsx';
import { Evidence } from './run-steps.tsx';

function Differences({ of: { sent, matched, differed, differing, skips, cutShort } }: { of: Output<'replay'> }): VNode {
  return (
    <>
      <Tiles
        of={[
          ['Sent', sent, cutShort && 'The recording has more'],
          ['Matched', matched],
          [
            'Differed',
            <span class={differed > 0 ? 'bad' : ''}>{differed}</span>,
            differed > differing.length && `The first ${differing.length} are shown`,
          ],
        ]}
      />
      {skips.map(({ reason, count }) => (
        <Notice key={reason} tone="plain">
          {count} not sent: {reason}
        </Notice>
      ))}
      {differing.length > 0 && (
        <Card title="Differences">
          <Evidence label="Differing answers" {...differencesTable(differing)} />
        </Card>
      )}
    </>
  );
}

function Replay({ name, id }: { name: string; id: string }): VNode {
  const [result, setResult] = useState<Output<'replay'>>();
  const leaving = useMemo(() => new AbortController(), []);
  useEffect(() => () => leaving.abort(), []);
  const { run, busy, error } = useAction(async (form: FormData) => {
    const typed = (field: string): string => String(form.get(field)).trim();
    const ignore = typed('ignore')
      .split(/[\s,]+/)
      .filter(Boolean);
    setResult(undefined);
    setResult(
      await call(
        'replay',
        { name, id, to: typed('to'), rate: typed('rate'), most: typed('most'), ignore },
        leaving.signal,
      ),
    );
  });
  return (
    <>
      <Card
        title={`Replay ${name}`}
        aside={<a href={withQuery({ replay: null, id: null })}>{busy ? 'Stop' : 'Close'}</a>}
      >
        <form
          class="padded stack tight"
          onSubmit={(event) => {
            event.preventDefault();
            run(new FormData(event.currentTarget));
          }}
        >
          <p class="muted">The requests go from this machine. Writes are left out.</p>
          <div class="filters">
            <label>
              Send to
              <input name="to" required placeholder="http://orders.internal" />
            </label>
            <label>
              Rate
              <input name="rate" required defaultValue="20/s" />
            </label>
            <label>
              Requests, at most
              <input name="most" required defaultValue="500" />
            </label>
            <label>
              Ignore
              <input name="ignore" placeholder="body.items[*].id" />
            </label>
            <button type="submit" class="primary" disabled={busy}>
              {busy ? 'Replaying…' : 'Start the replay'}
            </button>
          </div>
          <Trouble error={error} />
        </form>
      </Card>
      {result && <Differences of={result} />}
    </>
  );
}

export function RecordingsPage(): VNode {
  const recordings = useCall(
    'listRecordings',
    { name: param('name'), after: param('after'), limit: 25 },
    { everyMs: 30_000 },
  );
  const [chosen, chosenId] = [param('replay'), param('id')];
  return (
    <>
      <Heading
        title="Recordings"
        about="Real traffic, redacted and stored. Replay one to see which answers have changed."
      />
      {chosen && chosenId && <Replay key={chosenId} name={chosen} id={chosenId} />}
      <Filters of={[['name', 'Name']]} />
      <Card>
        <Await of={recordings}>
          {({ items, next }) => (
            <>
              {items.length === 0 ? (
                <Empty title="No recordings">
                  Make one with <code>squall record</code>, or store a HAR file with{' '}
                  <code>squall recordings upload</code>.
                </Empty>
              ) : (
                <Table
                  label="Recordings"
                  head={['Recording', 'Holds', 'Apps', 'Made', 'Expires', 'Action']}
                  rows={items.map(({ id, name, notes, apps, createdAt, expiresAt, by, runId }) => [
                    id,
                    <>
                      <span class="name">{name}</span>
                      <small>{runId ? <a href={runPath(runId)}>{runId}</a> : <Actor arn={by} />}</small>
                    </>,
                    notes ? countsInWords(notes.counts) : <Badge tone="live">being made</Badge>,
                    apps.join(', '),
                    <Time at={createdAt} />,
                    <Time at={expiresAt} />,
                    notes && (
                      <a class="button" href={withQuery({ replay: name, id })} onClick={() => scrollTo(0, 0)}>
                        Replay
                      </a>
                    ),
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
