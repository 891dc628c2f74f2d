import type { VNode } from 'preact';
import { useRef } from 'preact/hooks';
import type { Problem } from '../../shared/template/problem.ts';

interface Props {
  text: string;
  problems: Problem[];
  warnings: Problem[];
  setText(text: string): void;
}

/** The YAML, with the lines that are wrong marked. */
export function Source({ text, problems, warnings, setText }: Props): VNode {
  const area = useRef<HTMLTextAreaElement>(null);
  const lines = text.split('\n');
  function goTo({ line, column }: Problem): void {
    const offset = lines.slice(0, line - 1).reduce((sum, { length }) => sum + length + 1, column - 1);
    area.current?.focus();
    area.current?.setSelectionRange(offset, offset);
  }
  return (
    <>
      <div class="source">
        <div class="gutter" aria-hidden="true">
          {lines.map((_, at) => (
            <span key={at} class={problems.some(({ line }) => line === at + 1) ? 'wrong' : ''}>
              {at + 1}
            </span>
          ))}
        </div>
        <textarea
          ref={area}
          aria-label="YAML"
          value={text}
          rows={lines.length + 1}
          wrap="off"
          spellcheck={false}
          onInput={(event) => setText(event.currentTarget.value)}
        />
      </div>
      <div aria-live="polite">
        {[...problems, ...warnings].map((problem, at) => (
          <p key={at} class={at < problems.length ? 'problem listed' : 'problem listed warn'}>
            <button type="button" class="link" onClick={() => goTo(problem)}>
              Line {problem.line}
            </button>{' '}
            {problem.path && <code>{problem.path}: </code>}
            {problem.message}. {problem.remedy}
          </p>
        ))}
      </div>
    </>
  );
}
