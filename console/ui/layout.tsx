import type { ComponentChildren, VNode } from 'preact';
import { useEffect } from 'preact/hooks';
import type { Failure } from '../api.ts';
import type { Loaded } from '../data.ts';

type Children = { children?: ComponentChildren };
export type Tone = 'good' | 'bad' | 'warn' | 'live' | 'plain';

export function Heading({
  title,
  about,
  badge,
  children,
}: Children & { title: string; about?: ComponentChildren; badge?: VNode }): VNode {
  useEffect(() => {
    document.title = `${title} · Squall`;
  }, [title]);
  return (
    <div class="heading">
      <div>
        <div class="row">
          <h1>{title}</h1>
          {badge}
        </div>
        {about && <p class="muted">{about}</p>}
      </div>
      <div class="row">{children}</div>
    </div>
  );
}

export function Card({ title, aside, children }: Children & { title?: string; aside?: ComponentChildren }): VNode {
  return (
    <section class="card">
      {title && (
        <div class="card-head">
          <h2>{title}</h2>
          {aside}
        </div>
      )}
      {children}
    </section>
  );
}

export function Badge({ tone, children }: Children & { tone: Tone }): VNode {
  return <span class={`badge ${tone}`}>{children}</span>;
}

export function Notice({ tone, children }: Children & { tone: Tone }): VNode {
  return (
    <div class={`notice ${tone}`} role={tone === 'bad' ? 'alert' : 'status'}>
      {children}
    </div>
  );
}

export function Empty({ title, children }: Children & { title: string }): VNode {
  return (
    <div class="empty">
      <strong>{title}</strong>
      <p>{children}</p>
    </div>
  );
}

export function Trouble({ error }: { error?: Failure }): VNode | null {
  return error ? (
    <Notice tone="bad">
      <strong>{error.message}</strong> {error.remedy}
    </Notice>
  ) : null;
}

/** The data once it has come, a placeholder until then, and why it is missing or old. */
export function Await<T>({
  of: { data, error },
  children,
}: {
  of: Loaded<T>;
  children(data: T): ComponentChildren;
}): VNode {
  return (
    <>
      <Trouble error={error} />
      {data !== undefined
        ? children(data)
        : !error && (
            <div class="loading" role="status" aria-busy="true" aria-label="Loading">
              <i />
              <i />
              <i />
            </div>
          )}
    </>
  );
}

export function Facts({ of }: { of: [name: string, value: ComponentChildren][] }): VNode {
  return (
    <dl class="facts">
      {of
        .filter(([, value]) => value)
        .map(([name, value], at) => (
          <div key={at}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}

export function Tiles({ of }: { of: [name: string, value: ComponentChildren, note?: ComponentChildren][] }): VNode {
  return (
    <dl class="tiles">
      {of.map(([name, value, note]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd class="figure">{value}</dd>
          {note && <dd class="muted">{note}</dd>}
        </div>
      ))}
    </dl>
  );
}

/** Lets the keyboard scroll what is too wide. */
export function Wide({ label, stacking, children }: Children & { label: string; stacking?: boolean }): VNode {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: a scrolling region must take the focus
    <section class={stacking ? 'wide stacking' : 'wide'} aria-label={label} tabIndex={0}>
      {children}
    </section>
  );
}
