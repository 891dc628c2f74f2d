import type { VNode } from 'preact';
import type { Inspection } from '../../shared/hosts/inspect.ts';
import type { HostView } from '../../shared/run/fleet-state.ts';
import { param, runPath } from '../address.ts';
import { call } from '../api.ts';
import { useCall, useSession } from '../data.ts';
import { Confirm } from '../ui/confirm.tsx';
import { Await, Badge, Card, Empty, Heading, Trouble } from '../ui/layout.tsx';
import { Filters, Pager, Table } from '../ui/table.tsx';
import { Time } from '../ui/words.tsx';

const HOSTS_A_PAGE = 50;

export function Quarantine(): VNode | null {
  const held = useSession().status.data?.quarantined ?? [];
  if (held.length === 0) return null;
  return (
    <Card title="Quarantined targets">
      <Table
        label="Quarantine"
        head={['Target', 'Since', 'Why', 'Action']}
        rows={held.map(({ id, runId, since, reason }) => [
          id,
          <code>{id}</code>,
          <a href={runPath(runId)}>
            <Time at={since} />
          </a>,
          reason,
          <Confirm
            label="Release"
            question={`Release ${id}?`}
            verb="Release the target"
            withReason
            act={(why) => call('releaseHost', { id, reason: why })}
          >
            <p>Squall could not confirm that its fault is gone. Release it only once you have checked it yourself.</p>
          </Confirm>,
        ])}
      />
    </Card>
  );
}

function State({ host: { online, quarantined, lockedBy } }: { host: HostView }): VNode {
  if (quarantined) return <Badge tone="bad">quarantined</Badge>;
  if (!online) return <Badge tone="bad">offline</Badge>;
  return lockedBy ? (
    <a href={runPath(lockedBy)}>
      <Badge tone="live">in a run</Badge>
    </a>
  ) : (
    <Badge tone="good">ready</Badge>
  );
}

function Abilities({ of: { faults, lacking, s3Problem } }: { of: Inspection }): VNode {
  const short = Object.entries(lacking);
  return (
    <>
      <details>
        <summary>
          {faults.length} of {faults.length + short.length}
        </summary>
        <p>{faults.join(', ')}</p>
        {short.map(([type, tools]) => (
          <p key={type} class="warn">
            {type} needs {tools.join(', ')}
          </p>
        ))}
      </details>
      {s3Problem && <p class="bad">It cannot reach S3: {s3Problem}</p>}
    </>
  );
}

function HostTable({ hosts }: { hosts: HostView[] }): VNode {
  const after = param('after') ?? '';
  const rest = hosts.filter(({ id }) => id > after).sort((a, b) => (a.id < b.id ? -1 : 1));
  const shown = rest.slice(0, HOSTS_A_PAGE);
  // Hosts answer through Run Command, in their own time, so the list does not wait for them.
  const { data, error } = useCall('inspectHosts', { ids: shown.filter(({ online }) => online).map(({ id }) => id) });
  const unknown = <span class="muted">{data || error ? 'no answer' : 'asking…'}</span>;
  return (
    <>
      <Trouble error={error} />
      <Table
        label="Hosts"
        head={['Host', 'State', 'App', 'Zone', 'Opt-in', 'Agent', 'Faults available']}
        rows={shown.map((host) => {
          const found = data?.hosts[host.id];
          return [
            host.id,
            <>
              <code class="short">{host.id}</code>
              <small>{host.address}</small>
            </>,
            <State host={host} />,
            host.app,
            <span class="short">{host.zone}</span>,
            host.optIn,
            found ? <code>{found.agentVersion ?? 'none yet'}</code> : unknown,
            found ? <Abilities of={found} /> : unknown,
          ];
        })}
      />
      <Pager next={rest.length > shown.length ? (shown.at(-1)?.id ?? null) : null} />
    </>
  );
}

export function HostsPage(): VNode {
  const hosts = useCall('listHosts', { app: param('app') }, { everyMs: 30_000 });
  return (
    <>
      <Heading title="Hosts" about="The running instances that opted in. A host fetches the agent on its first run." />
      <Quarantine />
      <Filters of={[['app', 'App']]} />
      <Card>
        <Await of={hosts}>
          {(data) =>
            data.hosts.length > 0 ? (
              <HostTable hosts={data.hosts} />
            ) : (
              <Empty title="No host has opted in">
                Tag some with <code>squall hosts enable --app NAME</code>.
              </Empty>
            )
          }
        </Await>
      </Card>
    </>
  );
}
