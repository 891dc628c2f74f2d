import type { Draft, Written } from './draft.ts';
import type { Fields } from './fields.ts';

/** Reads what every Kubernetes object has, and gives its metadata. */
export function readObject(root: Fields, draft: Draft): Fields {
  root.skip('apiVersion', 'kind', 'status');
  const metadata = root.at('metadata');
  draft.name = metadata.text('name') ?? metadata.text('generateName') ?? '';
  metadata.skip(...metadata.keys());
  return metadata;
}

/** A selector in kubectl's syntax: `app=web,tier!=db,env in (a,b),!canary`. */
export function readLabelSelector(fields: Fields, key: string): Written {
  const labels = new Map<string, string>();
  const expressions: Written[] = [];
  const text = fields.text(key);
  if (text && text.length > 4096) fields.reject(key, 'is too long for a label selector');
  for (const term of text?.split(/,(?![^(]*\))/).map((one) => one.trim()) ?? []) {
    const [, name = '', sign, value = ''] = /^([\w./-]+) *(==?|!=) *([\w.-]+)$/.exec(term) ?? [];
    const [, setName, word, members = ''] = /^([\w./-]+) +(in|notin) *\(([\w., -]+)\)$/.exec(term) ?? [];
    const [, not, bareName] = /^(!?)([\w./-]+)$/.exec(term) ?? [];
    if (sign === '!=') expressions.push({ key: name, operator: 'NotIn', values: [value] });
    else if (sign && !labels.has(name)) labels.set(name, value);
    else if (word)
      expressions.push({
        key: setName,
        operator: word === 'in' ? 'In' : 'NotIn',
        values: members.trim().split(/ *, */),
      });
    else if (bareName) expressions.push({ key: bareName, operator: not ? 'DoesNotExist' : 'Exists' });
    else fields.invalid(key, 'is not a label selector that names each label once, such as app=web,tier=front');
  }
  return { labels: Object.fromEntries(labels), expressions };
}
