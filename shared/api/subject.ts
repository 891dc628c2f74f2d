import { parseOrDeny } from '../governance/apply.ts';
import { behaviourOf, underCurrentPolicy } from '../governance/current.ts';
import { Denied, noSuchTemplate } from '../governance/denied.ts';
import { readTemplate } from '../governance/stored-template.ts';
import type { Uses } from '../ports/services.ts';
import type { RunRequest } from '../run/run.ts';
import type { Template } from '../template/template.ts';
import { name, source } from './handler.ts';
import type { TemplateSource } from './routes.ts';

export const subject = { templateId: name.optional(), source: source.optional() };

/** `namesake` is the stored template whose id a file shares, and with it its history and its locks. */
type Resolved = Pick<RunRequest, 'spec' | 'templateVersion'> & { namesake?: Template };

async function resolveId(s: Uses<'policy'>, id: string): Promise<Resolved> {
  const stored = await readTemplate(s, id);
  if (!stored) throw noSuchTemplate(id);
  const { spec, version, outdated } = await underCurrentPolicy(s)(stored);
  if (outdated) throw new Denied('invalid', outdated.code, `${id}: ${outdated.reason}. To mend it: ${outdated.remedy}`);
  return { spec, templateVersion: version };
}

/** A file that does just what the stored template does is that template. Any other is ad hoc. */
async function resolveFile(s: Uses<'policy'>, file: TemplateSource): Promise<Resolved> {
  const specs = parseOrDeny(file, s.policy);
  const [spec] = specs;
  if (!spec || specs.length > 1) {
    const message = `${file.file} holds ${specs.length} templates, and a run takes one. Apply the file, then name one by its id.`;
    throw new Denied('invalid', 'not-one-template', message);
  }
  const stored = await readTemplate(s, spec.id);
  const current = stored && (await underCurrentPolicy(s)(stored));
  if (current && behaviourOf(current.spec) === behaviourOf(spec))
    return { spec: current.spec, templateVersion: current.version };
  return { spec, templateVersion: null, namesake: current?.spec };
}

export async function resolveSubject(
  s: Uses<'policy'>,
  { templateId, source: file }: { templateId?: string; source?: TemplateSource },
): Promise<Resolved> {
  if (templateId && !file) return resolveId(s, templateId);
  if (file && !templateId) return resolveFile(s, file);
  throw new Denied('invalid', 'bad-request', 'Give either templateId or source');
}
