import {
  approveTemplate,
  deleteTemplate,
  pauseTemplate,
  renewTemplate,
  resumeTemplate,
} from '../governance/actions.ts';
import { applyTemplates } from '../governance/apply.ts';
import { underCurrentPolicy, viewTemplate } from '../governance/current.ts';
import { Denied, noSuchTemplate } from '../governance/denied.ts';
import { readTemplate, type StoredTemplate, TEMPLATES, type TemplateView } from '../governance/stored-template.ts';
import { listVersions, readVersion } from '../governance/versions.ts';
import { afterPrefix } from '../store/keys.ts';
import { readPage } from '../store/page.ts';
import {
  type ApiServices,
  type Handlers,
  handler,
  name,
  paging,
  reason,
  source,
  version,
  wholeNumber,
} from './handler.ts';

/** Each holds its whole spec, and Lambda's reply may have 6 MB. */
const MOST_A_PAGE = 200;

async function view(s: ApiServices, id: string): Promise<TemplateView> {
  const stored = await readTemplate(s, id);
  if (!stored) throw noSuchTemplate(id);
  return viewTemplate(s, await underCurrentPolicy(s)(stored));
}

export const templateHandlers: Handlers<
  'apply' | 'listTemplates' | 'getTemplate' | 'approve' | 'renew' | 'pause' | 'resume' | 'deleteTemplate'
> = {
  apply: handler({ source, baseVersion: wholeNumber(0, 1e9).optional() }, async (s, input, caller) => ({
    templates: await applyTemplates(s, input.source, caller, input.baseVersion),
  })),

  listTemplates: handler({ ...paging, prefix: name.optional() }, async (s, { prefix, after, limit = MOST_A_PAGE }) => {
    const range = { partition: TEMPLATES, from: prefix, to: prefix && afterPrefix(prefix) };
    const { items, next } = await readPage<StoredTemplate>(s, { ...range, after, limit: Math.min(limit, MOST_A_PAGE) });
    const stored = items.map(({ value }) => value).filter(({ deleted }) => !deleted);
    const templates = await Promise.all(stored.map(underCurrentPolicy(s)));
    return { items: templates.map((template) => viewTemplate(s, template)), next };
  }),

  getTemplate: handler({ id: name, version }, async (s, input) => {
    const template = await view(s, input.id);
    const wanted = input.version ?? template.version;
    const shown = await readVersion(s, input.id, wanted);
    if (!shown) {
      throw new Denied(
        'not-found',
        'no-such-version',
        `${input.id} has no version ${wanted}; its latest is ${template.version}`,
      );
    }
    return { ...template, shown, versions: await listVersions(s, input.id) };
  }),

  approve: handler({ id: name, version }, async (s, input, caller) => {
    await approveTemplate(s, input.id, caller, input.version);
    return view(s, input.id);
  }),

  renew: handler({ id: name }, async (s, { id }, caller) => {
    await renewTemplate(s, id, caller);
    return view(s, id);
  }),

  pause: handler({ id: name, reason }, async (s, input, caller) => {
    await pauseTemplate(s, input.id, caller, input.reason);
    return view(s, input.id);
  }),

  resume: handler({ id: name }, async (s, { id }, caller) => {
    await resumeTemplate(s, id, caller);
    return view(s, id);
  }),

  deleteTemplate: handler({ id: name }, async (s, { id }, caller) => {
    await deleteTemplate(s, id, caller);
    return { deleted: true };
  }),
};
