import * as z from 'zod';
import type { ScriptStep } from '../hosts/client.ts';
import { arn, nameOf } from './account.ts';
import { type Operation, operation } from './protocols.ts';
import { AwsError, unsupported } from './service.ts';
import type { Stack } from './stack.ts';
import type { State } from './state.ts';

interface Content {
  parameters?: Record<string, { allowedPattern?: string; allowedValues?: string[]; default?: string }>;
  mainSteps: { action: string; name: string; inputs: { runCommand: string[]; timeoutSeconds?: string | number } }[];
}

export interface DocumentVersion {
  name: string;
  version: string;
  content: Content;
}

export interface Documents {
  find(reference: string, version?: string): DocumentVersion;
  operations: Record<string, Operation>;
}

const MAX_DOCUMENT_BYTES = 64 * 1024;

export const documentArn = (reference: string): string => arn('ssm', `document/${nameOf(reference)}`);

/** A changed document becomes a new version, and the older ones stay. As can happen on AWS, the default does not move. */
export function loadDocuments(stack: Stack, state: State): Documents {
  const history = state.collection<Content[]>('documents');
  for (const { name, properties } of stack.all<{ Content: Content }>('AWS::SSM::Document')) {
    const versions = history.get(name) ?? [];
    if (JSON.stringify(versions.at(-1)) !== JSON.stringify(properties.Content)) {
      history.set(name, [...versions, properties.Content]);
    }
  }

  function find(reference: string, wanted = '$DEFAULT'): DocumentVersion {
    const name = nameOf(reference);
    const versions = history.get(name);
    if (!versions) throw new AwsError('InvalidDocument', `Document with name ${name} does not exist`);
    const version = { $DEFAULT: '1', $LATEST: String(versions.length) }[wanted] ?? wanted;
    const content = versions[Number(version) - 1];
    if (!content) throw new AwsError('InvalidDocumentVersion', `Version ${wanted} of ${name} does not exist`);
    return { name, version, content };
  }

  const reading = (shape: (document: DocumentVersion) => object): Operation =>
    operation(
      z.strictObject({ Name: z.string(), DocumentVersion: z.string().optional() }),
      ({ Name, DocumentVersion }) => shape(find(Name, DocumentVersion)),
      ({ Name }) => [documentArn(Name)],
    );
  const summary = ({ name, version }: DocumentVersion): object => ({
    Name: name,
    DocumentVersion: version,
    DocumentType: 'Command',
    Status: 'Active',
  });
  return {
    find,
    operations: {
      GetDocument: reading((document) => ({ ...summary(document), Content: JSON.stringify(document.content) })),
      DescribeDocument: reading((document) => {
        const { version } = find(document.name, '$LATEST');
        return { Document: { ...summary(document), DefaultVersion: '1', LatestVersion: version } };
      }),
    },
  };
}

/** Checks the parameters, and pastes them in as plain text, as the SSM Agent does. */
export function renderSteps({ content }: DocumentVersion, given: Record<string, string[]>): ScriptStep[] {
  const declared = content.parameters ?? {};
  const unknown = Object.keys(given).find((name) => !Object.hasOwn(declared, name));
  if (unknown) throw new AwsError('InvalidParameters', `The document has no parameter ${unknown}`);
  if (Buffer.byteLength(JSON.stringify([content, given])) > MAX_DOCUMENT_BYTES) {
    throw new AwsError('MaxDocumentSizeExceeded', 'The document and its parameters exceed 64 KB');
  }
  const values = new Map<string, string>();
  for (const [name, { allowedPattern = '.*', allowedValues, default: fallback }] of Object.entries(declared)) {
    const [value = fallback, extra] = given[name] ?? [];
    if (value === undefined) throw new AwsError('InvalidParameters', `The parameter ${name} is required`);
    const allowed = new RegExp(`^(?:${allowedPattern})$`, 's').test(value) && (allowedValues?.includes(value) ?? true);
    if (!allowed || extra !== undefined) {
      throw new AwsError('InvalidParameters', `The value of the parameter ${name} is not allowed`);
    }
    values.set(name, value);
  }
  const paste = (text: string): string =>
    text.replace(/\{\{\s*(\w+)\s*\}\}/g, (mark, name) => values.get(name)?.replaceAll('$$', '$') ?? mark);
  return content.mainSteps.map(({ action, name, inputs }) => {
    if (action !== 'aws:runShellScript') throw unsupported(`the document action ${action}`);
    const timeoutSeconds = Number(paste(String(inputs.timeoutSeconds))) || undefined;
    return { name, script: paste(inputs.runCommand.join('\n')), timeoutSeconds };
  });
}
