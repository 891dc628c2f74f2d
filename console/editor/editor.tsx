import type { VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { stringify } from 'yaml';
import type { Policy } from '../../shared/policy/policy.ts';
import { counted } from '../../shared/report/words.ts';
import { navigate, param, templatePath } from '../address.ts';
import { call, type Failure, type Output } from '../api.ts';
import { refresh, useAction, useCall, useSession } from '../data.ts';
import { Confirm } from '../ui/confirm.tsx';
import { Await, Badge, Card, Heading, Notice, Trouble } from '../ui/layout.tsx';
import { PlanView } from '../ui/plan.tsx';
import { Time } from '../ui/words.tsx';
import { Conflict } from './conflict.tsx';
import { Draft } from './draft.ts';
import { EditingContext } from './fields.tsx';
import { TemplateForm } from './form.tsx';
import { GivenVars } from './given-vars.tsx';
import { type Content, toLines } from './merge.ts';
import { Source } from './source.tsx';
import { type Base, unsavedEdit, useEdit } from './unsaved.ts';

function starter(policy: Policy): Base {
  const app = param('app') ?? Object.keys(policy.apps)[0] ?? 'my-service';
  const type = param('fault') ?? 'cpu-stress';
  const args = { ...(type === 'cpu-stress' && { load: '80%' }), duration: '1m' };
  const text = stringify({ id: `${app}-${type}`, target: { app, instance: 1 }, faults: [{ type, args }] });
  return { source: { file: 'console.yaml', text, vars: {} }, version: 0 };
}

function Schedule({ of: { words, slots } }: { of: NonNullable<Output<'checkDraft'>['schedule']> }): VNode {
  return (
    <Card title="Schedule">
      <div class="padded stack tight">
        <strong>{words}</strong>
        <ol class="plain-list">
          {slots.map(({ at, skipped }) => (
            <li key={at}>
              <Time at={at} exact /> {skipped && <span class="warn">skipped: {skipped}</span>}
            </li>
          ))}
        </ol>
      </div>
    </Card>
  );
}

function Editor({
  id,
  opened,
  deleted,
  forms,
  policy,
}: {
  id?: string;
  opened: Base;
  deleted: boolean;
  forms: Output<'forms'>;
  policy: Policy;
}): VNode {
  const [{ base, text, vars }, keep] = useEdit(opened);
  const [theirs, setTheirs] = useState<Output<'templateText'>>();
  const setText = (changed: string): void => keep({ base, text: changed, vars });
  const draft = useMemo(() => new Draft(text), [text]);
  const source = { ...base.source, text, vars };
  const checked = useCall('checkDraft', { source }, { settleMs: 200 });
  const { problems = [], warnings = [], schedule, id: typedId } = checked.data ?? {};
  const plan = useCall('plan', checked.data && problems.length === 0 ? { source } : null, { settleMs: 700 });

  const isChanged = toLines(source) !== toLines(base.source);
  const save = useAction(async () => {
    const here = location.href;
    const { id: savedId = '' } = await call('checkDraft', { source });
    try {
      await call('apply', { source, baseVersion: savedId === id && !deleted ? base.version : 0 });
      keep(undefined);
      if (location.href === here) navigate(templatePath(savedId));
    } catch (error) {
      const { code } = error as Failure;
      if (code === 'no-such-template') {
        refresh();
        throw { code, message: `Nothing was saved, since ${id} is gone.`, remedy: 'Save again to create it anew.' };
      }
      if (code !== 'edited' || id === undefined) throw error;
      setTheirs(await call('templateText', { id }));
    }
  });
  function merged(base: Base, content: Content): void {
    keep({ base, ...content });
    setTheirs(undefined);
    refresh();
  }
  const title = id ? `Edit ${id}` : 'New template';
  if (theirs) {
    return (
      <>
        <Heading title={title} />
        <Conflict base={base.source} mine={source} theirs={theirs} onMerged={(both) => merged(theirs, both)} />
      </>
    );
  }

  const channels = Object.keys(policy.channels);
  const suggestions = {
    app: Object.keys(policy.apps),
    metric: Object.keys(policy.metrics),
    cluster: policy.clusters,
    'target-db': Object.keys(policy.databases),
    'on-failure': channels,
    'on-success': channels,
    timezone: ZONES,
  };
  const state = checked.data && (
    <Badge tone={problems.length > 0 ? 'bad' : 'good'}>
      {problems.length > 0 ? counted(problems.length, 'problem') : 'valid'}
    </Badge>
  );
  return (
    <>
      <Heading title={title} about="The form and the YAML are the same template. Saving starts no run.">
        {(isChanged || base.version !== opened.version) && (
          <Confirm
            label="Discard changes"
            look="quiet"
            question="Discard your changes?"
            verb="Discard"
            act={async () => keep(undefined)}
          >
            <p>They are not saved anywhere else.</p>
          </Confirm>
        )}
      </Heading>
      {deleted && <Notice tone="warn">Someone deleted {id} while you were editing. Saving creates it again.</Notice>}
      {id && typedId && typedId !== id && (
        <Notice tone="warn">With another id, saving makes a new template and leaves {id} as it is.</Notice>
      )}
      {/* What was typed during a save would be dropped with the saved edit. */}
      <div class="halves editor" inert={save.busy}>
        <div class="stack">
          <GivenVars vars={vars} setVars={(changed) => keep({ base, text, vars: changed })} />
          <EditingContext.Provider value={{ draft, problems, setText, suggestions }}>
            {draft.isReadable ? (
              <TemplateForm forms={forms} />
            ) : (
              <Notice tone="warn">The form comes back once the YAML is one well-formed template.</Notice>
            )}
          </EditingContext.Provider>
        </div>
        <div class="stack beside">
          <Trouble error={save.error ?? checked.error} />
          <Card
            title="YAML"
            aside={
              <div class="row">
                {state}{' '}
                <button
                  type="button"
                  class="primary"
                  disabled={save.busy || (checked.current && problems.length > 0)}
                  onClick={() => save.run()}
                >
                  {save.busy ? 'Saving…' : 'Save'}
                </button>
              </div>
            }
          >
            <Source text={text} problems={problems} warnings={warnings} setText={setText} />
          </Card>
          {schedule && <Schedule of={schedule} />}
          <Card title="If it ran now">
            <div class="padded">
              {problems.length > 0 ? (
                <p class="muted">The plan shows once the template is valid.</p>
              ) : (
                <Await of={plan}>{(data) => <PlanView of={data} />}</Await>
              )}
            </div>
          </Card>
        </div>
      </div>
    </>
  );
}

const ZONES = ['UTC', ...Intl.supportedValuesOf('timeZone')];

export function EditorPage({ id }: { id?: string }): VNode {
  const policy = useSession().session?.policy;
  const forms = useCall('forms', {});
  const stored = useCall('templateText', id ? { id } : null);
  const orphaned = stored.error?.code === 'no-such-template' ? (stored.data ?? unsavedEdit()?.base) : undefined;
  const opened = id ? (stored.data ?? orphaned) : policy && starter(policy);
  const data = policy && opened && forms.data && { policy, opened, forms: forms.data, deleted: Boolean(orphaned) };
  const error = (orphaned ? undefined : stored.error) ?? forms.error;
  return (
    <>
      {!data && <Heading title="Template" />}
      <Await of={{ data, error }}>{(ready) => <Editor id={id} {...ready} />}</Await>
    </>
  );
}
