import { Report } from '../template/document/report.ts';
import { plainValue, type Tree } from '../template/document/tree.ts';
import { invalid } from './fields.ts';

const SHORT_TAG = /^![A-Z]\w*$/;

/** Each document's text and first line, so that one that is broken does not take the others with it. */
export function splitDocuments(text: string): { text: string; line: number }[] {
  let next = 1;
  return text.split(/^(?=---(?:\s|$))/m).flatMap((piece) => {
    const line = next;
    next += piece.split('\n').length - 1;
    return /^(?!---\s*(#.*)?$|%)[ \t]*[^\s#]/m.test(piece) ? [{ text: piece, line }] : [];
  });
}

/** YAML or JSON as plain values, with CloudFormation's short tags in their long form. */
export function loadDocument(text: string, firstLine: number): unknown {
  const tagged = new Report({ file: '', text });
  const tags = new Map(
    tagged.errors.flatMap(({ offset, value = '' }) => (SHORT_TAG.test(value) ? [[offset, value] as const] : [])),
  );
  // The loader marks where each tag stands and drops its value. A second reading, with the tags blanked, has the values.
  const blanked = tagged.text.replace(/![A-Z]\w*/g, (tag, offset) => (tags.has(offset) ? ' '.repeat(tag.length) : tag));
  const bare = tags.size > 0 ? new Report({ file: '', text: blanked }) : tagged;
  const [problem] = bare.problems(bare.errors);
  if (problem) invalid(`line ${firstLine + problem.line - 1}: ${problem.message}. ${problem.remedy}`);
  const [tree, another] = bare.documents;
  if (another) invalid('it holds several documents; put a line of --- between them');
  return tree && withTags(tree, tagged.documents[0], tags);
}

function withTags(bare: Tree, tagged: Tree | undefined, tags: Map<number, string>): unknown {
  const tag = tagged?.reported ? tags.get(tagged.offset)?.slice(1) : undefined;
  if (tag) {
    const name = tag === 'Ref' ? tag : `Fn::${tag}`;
    // Tags inside a tag are lost with its value, so only one that holds plain text can be worked out.
    return { [name]: typeof bare.value === 'string' ? bare.value : { nested: plainValue(bare) } };
  }
  const twin = tagged?.value;
  if (Array.isArray(bare.value) && Array.isArray(twin))
    return bare.value.map((item, at) => withTags(item, twin[at], tags));
  if (!(bare.value instanceof Map && twin instanceof Map)) return bare.value;
  return Object.fromEntries([...bare.value].map(([key, child]) => [key, withTags(child, twin.get(key), tags)]));
}
