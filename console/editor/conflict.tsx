import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Output } from '../api.ts';
import { Difference } from '../ui/difference.tsx';
import { Card, Notice } from '../ui/layout.tsx';
import { Actor } from '../ui/words.tsx';
import { type Choice, type Content, fromLines, mergedText, mergeEdits, toLines } from './merge.ts';

interface Props {
  base: Content;
  mine: Content;
  theirs: Output<'templateText'>;
  onMerged(merged: Content): void;
}

const CHOICES: [Choice, string][] = [
  ['mine', 'Keep mine'],
  ['theirs', 'Keep theirs'],
  ['both', 'Keep both'],
];

/** Someone else saved first. Nothing is stored until the two edits have been brought together and saved again. */
export function Conflict({ base, mine, theirs, onMerged }: Props): VNode {
  const [choices, setChoices] = useState<Record<number, Choice>>({});
  const pieces = mergeEdits(toLines(base), toLines(mine), toLines(theirs.source));
  const undecided = pieces.some((piece, at) => 'mine' in piece && !choices[at]);
  return (
    <>
      <Notice tone="warn">
        <strong>
          <Actor arn={theirs.by} /> saved version {theirs.version} while you were editing.
        </strong>{' '}
        Nothing of yours is lost, and nothing of theirs.
      </Notice>
      <Card title="Bring the two edits together">
        <div class="padded stack">
          {pieces.map(
            (piece, at) =>
              'mine' in piece && (
                <fieldset key={at} class="item">
                  <legend>You both changed these lines</legend>
                  <div class="halves">
                    <div>
                      <h3>Mine</h3>
                      <pre>{piece.mine.join('\n')}</pre>
                    </div>
                    <div>
                      <h3>Theirs</h3>
                      <pre>{piece.theirs.join('\n')}</pre>
                    </div>
                  </div>
                  <div class="row">
                    {CHOICES.map(([choice, words]) => (
                      <label key={choice} class="row">
                        <input
                          type="radio"
                          name={`lines-${at}`}
                          checked={choices[at] === choice}
                          onChange={() => setChoices({ ...choices, [at]: choice })}
                        />
                        {words}
                      </label>
                    ))}
                  </div>
                </fieldset>
              ),
          )}
          <div>
            <button
              type="button"
              class="primary"
              disabled={undecided}
              onClick={() => onMerged(fromLines(mergedText(pieces, (at) => choices[at] ?? 'both')))}
            >
              Merge and review
            </button>
          </div>
        </div>
      </Card>
      <Card title="What they changed">
        <Difference before={toLines(base)} after={toLines(theirs.source)} />
      </Card>
    </>
  );
}
