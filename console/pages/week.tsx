import type { VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import type { Upcoming } from '../../shared/api/routes.ts';
import { blackoutDuring, describeBlackout } from '../../shared/schedule/blackout.ts';
import type { Blackout } from '../../shared/template/template.ts';
import { MINUTE } from '../../shared/units/duration.ts';
import { templatePath } from '../address.ts';
import type { Output } from '../api.ts';
import { useCall, useSession } from '../data.ts';
import { Await, Card } from '../ui/layout.tsx';
import { Time } from '../ui/words.tsx';

const DAY_NAME = new Intl.DateTimeFormat('en-GB', { weekday: 'short', day: 'numeric', month: 'short' });
const CLOCK = new Intl.DateTimeFormat('en-GB', { hour: '2-digit', minute: '2-digit' });
const SHOWN_A_DAY = 4;
const STRIP_STEP_MS = 30 * MINUTE;

function midnight(daysAhead: number): number {
  const now = new Date();
  return new Date(now.getFullYear(), now.getMonth(), now.getDate() + daysAhead).getTime();
}

/** The day from midnight to midnight, with the policy's blackouts shaded. */
function Strip({ from, to, blackouts }: { from: number; to: number; blackouts: Blackout[] }): VNode {
  const steps = Math.round((to - from) / STRIP_STEP_MS);
  const closed = useMemo(
    () =>
      Array.from({ length: steps }, (_, at) => at).filter((at) =>
        blackoutDuring(blackouts, from + at * STRIP_STEP_MS, from + (at + 1) * STRIP_STEP_MS),
      ),
    [from, blackouts],
  );
  return (
    <svg
      class="strip"
      viewBox={`0 0 ${steps} 1`}
      preserveAspectRatio="none"
      role="img"
      aria-label={`${closed.length / 2} hours of blackout`}
    >
      <path d={closed.map((at) => `M${at} 0h1v1h-1z`).join('')} />
    </svg>
  );
}

function Day({
  ahead,
  templates,
  knownUntil,
  blackouts,
}: {
  ahead: number;
  templates: Upcoming[];
  knownUntil: number;
  blackouts: Blackout[];
}): VNode {
  const [from, to] = [midnight(ahead), midnight(ahead + 1)];
  const due = templates
    .flatMap(({ id, blockers, slots, more }) => {
      const today = slots.filter(({ at }) => at >= from && at < to);
      const goesOn = more && (slots.at(-1)?.at ?? 0) < to;
      const first = today.find(({ skipped }) => !skipped) ?? today[0];
      if (!first && !goesOn) return [];
      const times = goesOn ? 'often' : today.length > 1 && `×${today.length}`;
      const why = first?.skipped ?? blockers[0]?.code.replaceAll('-', ' ');
      return {
        id,
        at: first?.at ?? from,
        when: [first && CLOCK.format(first.at), times].filter(Boolean).join(' '),
        why,
      };
    })
    .sort((a, b) => a.at - b.at);
  const entries = due.map(({ id, when, why }) => (
    <a
      key={id}
      class={why ? 'slot skipped' : 'slot'}
      href={templatePath(id)}
      title={why ? `${id} will be skipped: ${why}` : id}
    >
      <b>{when}</b>
      <span>{id}</span>
      {why && <small>skips: {why.replace(/^blackout .*/, 'blackout')}</small>}
    </a>
  ));
  return (
    <li>
      <h3>{ahead === 0 ? 'Today' : DAY_NAME.format(from)}</h3>
      <Strip from={from} to={to} blackouts={blackouts} />
      {entries.slice(0, SHOWN_A_DAY)}
      {due.length > SHOWN_A_DAY && (
        <details>
          <summary>{due.length - SHOWN_A_DAY} more</summary>
          {entries.slice(SHOWN_A_DAY)}
        </details>
      )}
      {knownUntil < to ? <p class="muted">More not loaded</p> : due.length === 0 && <p class="muted">Nothing due</p>}
    </li>
  );
}

const NONE: Blackout[] = [];

export function Week(): VNode {
  const blackouts = useSession().session?.policy.blackouts ?? NONE;
  const [earlier, setEarlier] = useState<{ items: Upcoming[]; after?: string }>({ items: [] });
  const page = useCall('upcoming', { after: earlier.after }, { everyMs: 60_000, settleMs: 1 });
  function days({ items, next, completeUntil }: Output<'upcoming'>): VNode {
    const templates = [...new Map([...earlier.items, ...items].map((one) => [one.id, one])).values()];
    return (
      <>
        <ol class="week">
          {[0, 1, 2, 3, 4, 5, 6].map((ahead) => (
            <Day key={ahead} ahead={ahead} templates={templates} knownUntil={completeUntil} blackouts={blackouts} />
          ))}
        </ol>
        <div class="card-foot">
          <p class="muted">
            {blackouts.length > 0
              ? `Shaded hours are blackouts: ${blackouts.map(describeBlackout).join('; ')}.`
              : 'The policy has no blackouts.'}
          </p>
          {next && (
            <p class="row muted">
              <span>
                Complete until <Time at={completeUntil} exact />
              </span>
              <button type="button" onClick={() => setEarlier({ items: templates, after: next })}>
                Load later ones
              </button>
            </p>
          )}
        </div>
      </>
    );
  }
  return (
    <Card title="The coming week" aside={<span class="muted">{CLOCK.resolvedOptions().timeZone}</span>}>
      <Await of={page}>{days}</Await>
    </Card>
  );
}
