import type { ComponentChildren, VNode } from 'preact';
import { navigate, param, withQuery } from '../address.ts';
import { Wide } from './layout.tsx';

interface TableProps {
  label: string;
  head: string[];
  /** Keeps its columns on a narrow screen. */
  grid?: boolean;
  rows: [key: string, ...cells: ComponentChildren[]][];
}

export function Table({ label, head, rows, grid }: TableProps): VNode {
  return (
    <Wide label={label} stacking={head.length > 3 && !grid}>
      <table>
        <thead>
          <tr>
            {head.map((title) => (
              <th key={title} scope="col">
                {title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map(([key, ...cells]) => (
            <tr key={key}>
              {cells.map((cell, at) => (
                <td key={head[at]} data-title={head[at]}>
                  {cell}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </Wide>
  );
}

export function Pager({ next }: { next: string | null }): VNode | null {
  const after = param('after');
  if (!after && !next) return null;
  return (
    <nav class="pager" aria-label="Pages">
      {after && (
        <a class="button" href={withQuery({ after: null })}>
          First page
        </a>
      )}
      {next && (
        <a class="button" href={withQuery({ after: next })} onClick={() => scrollTo(0, 0)}>
          Next page
        </a>
      )}
    </nav>
  );
}

/** Each input is a parameter of the address. */
export function Filters({ of }: { of: [name: string, label: string, type?: 'date'][] }): VNode {
  function apply(event: Event): void {
    event.preventDefault();
    const typed = [...new FormData(event.currentTarget as HTMLFormElement)].map(([name, value]) => [
      name,
      String(value).trim(),
    ]);
    navigate(withQuery({ ...Object.fromEntries(typed), after: null }));
  }
  return (
    <search>
      <form class="filters" key={location.search} onSubmit={apply}>
        {of.map(([name, label, type]) => (
          <label key={name}>
            {label}
            <input name={name} type={type as 'date'} defaultValue={param(name)} />
          </label>
        ))}
        <button type="submit">Filter</button>
        {of.some(([name]) => param(name)) && (
          <a class="button quiet" href={location.pathname}>
            Clear
          </a>
        )}
      </form>
    </search>
  );
}
