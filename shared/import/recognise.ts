import { MAX_SOURCE_BYTES } from '../template/source-file.ts';
import { commandCandidates, holdsCommands } from './blade/command-line.ts';
import { readBladeResource } from './blade/resource.ts';
import { loadDocument, splitDocuments } from './documents.ts';
import type { Candidate, Draft } from './draft.ts';
import { type Cause, Fields, isMap, refuse, Unsupported } from './fields.ts';
import { stackCandidates } from './fis/cloudformation.ts';
import { readFisTemplate } from './fis/template.ts';
import { readMeshResource } from './mesh/resource.ts';

const MOST_EXPERIMENTS = 1000;
const HELM = 'it is a Helm template, not a manifest; render it first: helm template CHART | squall import -';
const HELM_ACTION = /\{\{-?\s*(\.[A-Z]|\$|(if|range|with|include|toYaml|define)\b)/;

export const refused = (line: number, reason: string, cause: Cause = 'no-experiment'): Candidate => ({
  line,
  format: 'unknown',
  read: () => refuse(reason, cause),
});

/** The experiments in a file. What is not one is there too, and refuses when it is read. */
export function candidatesIn(typed: string): Candidate[] {
  if (Buffer.byteLength(typed) > MAX_SOURCE_BYTES) return [refused(1, 'the file is over 1 MB; split it', 'invalid')];
  if (/[\0\uFFFD]/.test(typed)) return [refused(1, 'the file is not UTF-8 text; save it as UTF-8', 'invalid')];
  const text = typed.replace(/^\uFEFF/, '').replace(/\r\n?/g, '\n');
  const tooMany = [refused(1, `the file holds more than ${MOST_EXPERIMENTS} experiments; split it`, 'invalid')];
  const documents = splitDocuments(text);
  if (documents.length > MOST_EXPERIMENTS) return tooMany;
  const found = holdsCommands(text) ? commandCandidates(text) : documents.flatMap(inDocument);
  if (found.length > MOST_EXPERIMENTS) return tooMany;
  return found.length > 0 ? found : [refused(1, 'the file holds no experiment')];
}

function inDocument({ text, line }: { text: string; line: number }): Candidate[] {
  const isHelm = HELM_ACTION.test(text.replace(/^[ \t]*#.*$/gm, ''));
  try {
    const found = recognise(loadDocument(text, line), line);
    return isHelm && found.some(({ format }) => format.startsWith('chaos')) ? [refused(line, HELM)] : found;
  } catch (error) {
    if (!(error instanceof Unsupported)) throw error;
    return [isHelm ? refused(line, HELM) : refused(line, error.message, error.cause)];
  }
}

function recognise(value: unknown, line: number): Candidate[] {
  if (Array.isArray(value)) return value.flatMap((item) => recognise(item, line));
  const root = new Fields(isMap(value) ? value : {});
  const as = (format: Candidate['format'], read: (fields: Fields, draft: Draft) => void): Candidate[] => [
    {
      line,
      format,
      read(draft) {
        read(root, draft);
        return root;
      },
    },
  ];
  const apiVersion = root.text('apiVersion');
  if (apiVersion === 'chaos-mesh.org/v1alpha1') return as('chaos-mesh', readMeshResource);
  if (apiVersion === 'chaosblade.io/v1alpha1') return as('chaosblade', readBladeResource);
  if (apiVersion && root.text('kind')?.endsWith('List')) return recognise(root.raw('items'), line);
  if (apiVersion)
    return [
      refused(line, `${root.text('kind') ?? 'an object'} of ${apiVersion} is not a Chaos Mesh or ChaosBlade resource`),
    ];
  if (root.has('Resources')) return stackCandidates(root, line);
  if (root.has('experimentTemplate'))
    return as('fis', (fields, draft) => readFisTemplate(fields.at('experimentTemplate'), draft));
  if (root.has('actions')) return as('fis', readFisTemplate);
  if (root.has('faults')) return [refused(line, 'it is a Squall template already')];
  return [refused(line, 'it is not a Chaos Mesh or ChaosBlade resource, a blade command or an FIS template')];
}
