import { useEffect, useState } from 'preact/hooks';
import type { Output } from '../api.ts';
import type { Content } from './merge.ts';

/** Version 0 is a template that is not stored yet. */
export type Base = Pick<Output<'templateText'>, 'source' | 'version'>;

export interface Edit extends Content {
  base: Base;
}

const keyOfPage = (): string => `edit ${location.pathname}${location.search}`;

export function unsavedEdit(): Edit | undefined {
  return JSON.parse(sessionStorage.getItem(keyOfPage()) ?? 'null') ?? undefined;
}

/** An unsaved edit outlasts a reload and a look at another page. Undefined discards it. */
export function useEdit(opened: Base): [Edit, (edit: Edit | undefined) => void] {
  const [key] = useState(keyOfPage);
  const [edit, setEdit] = useState(unsavedEdit);
  function keep(changed: Edit | undefined): void {
    if (changed) sessionStorage.setItem(key, JSON.stringify(changed));
    else sessionStorage.removeItem(key);
    setEdit(changed);
  }
  useEffect(() => {
    // Closing the tab would lose it.
    const ask = (event: Event): unknown => sessionStorage.getItem(key) && event.preventDefault();
    addEventListener('beforeunload', ask);
    return () => removeEventListener('beforeunload', ask);
  }, []);
  return [edit ?? { base: opened, text: opened.source.text, vars: opened.source.vars }, keep];
}
