import type { Policy } from '../policy/policy.ts';
import { parseTemplates } from '../template/parse.ts';
import type { Problem } from '../template/problem.ts';
import type { SourceFile } from '../template/source-file.ts';
import { SELF_CHECK_ID } from '../triggers/self-check-result.ts';
import { type Candidate, Draft } from './draft.ts';
import { type Cause, refuse, Unsupported } from './fields.ts';
import { slug, spellMarks } from './marks.ts';
import { candidatesIn, refused } from './recognise.ts';
import { oneLine, render } from './render.ts';
import { partsOf } from './steps.ts';

/** What became of one experiment. */
export interface Imported {
  file: string;
  line: number;
  format: Candidate['format'];
  status: 'imported' | 'changed' | 'refused';
  cause?: Cause;
  /** Each has passed validation. */
  templates: { id: string; text: string }[];
  /** What changed, or why it was refused. */
  reasons: string[];
}

export type Source = SourceFile | { file: string; unreadable: string };

/** Every experiment of the files, each imported whole or not at all. Ids are unique among them. */
export function importSources(sources: Source[], policy?: Policy): Imported[] {
  // A file named squall.yaml would be taken for the policy, and the self-check's id cannot be applied.
  const ids = new Set(['squall', SELF_CHECK_ID]);
  return sources.flatMap((source) => {
    const { file } = source;
    const candidates = 'text' in source ? candidatesIn(source.text) : [refused(1, source.unreadable, 'unreadable')];
    return candidates.map((candidate): Imported => {
      const place = { file, line: candidate.line, format: candidate.format };
      try {
        return { ...place, ...convert(candidate, `${file}:${candidate.line}`, ids, policy) };
      } catch (error) {
        if (!(error instanceof Unsupported)) throw error;
        return { ...place, status: 'refused', cause: error.cause, templates: [], reasons: [oneLine(error.message)] };
      }
    });
  });
}

function convert(
  candidate: Candidate,
  origin: string,
  ids: Set<string>,
  policy: Policy | undefined,
): Pick<Imported, 'status' | 'templates' | 'reasons'> {
  const draft = new Draft();
  const unread = candidate.read(draft).unread();
  if (unread.length > 0) refuse(`Squall has nothing for ${unread.join(', ')}`);
  const parts = partsOf(draft);
  const stem = slug(spellMarks(draft.name)) || slug(draft.faults[0]?.type ?? '');
  const templates = parts.map((part, index) => {
    const id = freeId(parts.length > 1 ? `${stem}-part-${index + 1}` : stem, ids);
    const text = render(draft, part, id, origin);
    const { problems } = parseTemplates({ file: id, text, vars: {} }, policy);
    if (problems.length > 0) refuse(`Squall would not take the template: ${problems.map(describe).join(' ')}`);
    return { id, text };
  });
  for (const { id } of templates) ids.add(id);
  return {
    status: draft.changes.size > 0 ? 'changed' : 'imported',
    templates,
    reasons: [...draft.changes].map(oneLine),
  };
}

function freeId(stem: string, ids: Set<string>): string {
  let id = stem;
  for (let count = 2; ids.has(id); count++) id = `${stem}-${count}`;
  return id;
}

function describe({ path, value, message, remedy }: Problem): string {
  return `${path}${value === undefined ? '' : ` = ${JSON.stringify(value)}`}: ${message}. ${remedy}`;
}
