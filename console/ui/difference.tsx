import { diffLines } from 'diff';
import type { VNode } from 'preact';

export function Difference({ before, after }: { before: string; after: string }): VNode {
  return (
    <pre class="difference">
      {diffLines(before, after, { ignoreNewlineAtEof: true, stripTrailingCr: true }).map(
        ({ added, removed, value }, at) => {
          const Tag = added ? 'ins' : removed ? 'del' : 'span';
          return <Tag key={at}>{value.replace(/\n$/, '').replace(/^/gm, added ? '+ ' : removed ? '- ' : '  ')}</Tag>;
        },
      )}
    </pre>
  );
}
