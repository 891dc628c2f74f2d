import { useEffect, useState } from 'preact/hooks';

type Query = Record<string, string | number | null | undefined>;

/** Every filter and page is in the address, so any view can be shared. */
export function navigate(to: string, { replace = false } = {}): void {
  history[replace ? 'replaceState' : 'pushState'](null, '', to);
  dispatchEvent(new PopStateEvent('popstate'));
}

export function param(name: string): string | undefined {
  return new URLSearchParams(location.search).get(name) || undefined;
}

/** This page's address with some parameters changed. */
export function withQuery(changes: Query): string {
  const url = new URL(location.href);
  for (const [name, value] of Object.entries(changes)) {
    if (value) url.searchParams.set(name, String(value));
    else url.searchParams.delete(name);
  }
  return url.pathname + url.search;
}

export const runPath = (id: string): string => `/runs/${encodeURIComponent(id)}`;
export const templatePath = (id: string): string => `/templates/${encodeURIComponent(id)}`;

function followLink(event: MouseEvent): void {
  const link = (event.target as Element).closest('a');
  const isPlainClick = !(event.button || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey);
  if (!isPlainClick || !link?.getAttribute('href')?.startsWith('/')) return;
  event.preventDefault();
  navigate(link.href);
}

/** Renders again whenever the address changes, and gives its path. */
export function usePath(): string {
  const [, setHref] = useState(location.href);
  useEffect(() => {
    addEventListener('popstate', () => setHref(location.href));
    addEventListener('click', followLink);
  }, []);
  return location.pathname;
}
