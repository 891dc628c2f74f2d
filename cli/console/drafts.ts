import { parseAllDocuments } from 'yaml';
import type { LocalCalls } from '../../shared/api/console-calls.ts';
import type { TemplateSource } from '../../shared/api/routes.ts';
import type { Policy } from '../../shared/policy/policy.ts';
import { slotsAhead } from '../../shared/schedule/slots.ts';
import { describeSchedule } from '../../shared/schedule/words.ts';
import { parseTemplates } from '../../shared/template/parse.ts';

const SLOTS_SHOWN = 5;

/** Saving the whole file again would undo what others have done to its other templates since. */
export function ownDocument(source: TemplateSource, id: string): TemplateSource {
  const ends = parseAllDocuments(source.text).map(({ range }) => range[2]);
  if (ends.length < 2) return source;
  const documents = ends.map((end, at) => ({
    ...source,
    text: source.text.slice(ends[at - 1], end).replace(/^---\r?\n/, ''),
  }));
  return documents.find((one) => parseTemplates(one, undefined).templates[0]?.id === id) ?? source;
}

export function checkDraft(source: TemplateSource, policy: Policy): LocalCalls['checkDraft']['output'] {
  const { templates, problems, warnings } = parseTemplates(source, policy);
  const [spec] = templates;
  const schedule = spec?.schedule && {
    words: describeSchedule(spec.schedule),
    slots: slotsAhead(spec, { from: Date.now(), count: SLOTS_SHOWN, blackouts: policy.blackouts }),
  };
  return { id: spec?.id, problems, warnings, schedule };
}
