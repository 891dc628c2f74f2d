import type { ComponentChildren, VNode } from 'preact';
import { useContext } from 'preact/hooks';
import type { FaultForm } from '../../shared/api/console-calls.ts';
import type { Output } from '../api.ts';
import { Card } from '../ui/layout.tsx';
import { type Path, spell } from './draft.ts';
import { EditingContext, Fields, Items } from './fields.tsx';

const BLANK_FAULT = { type: 'cpu-stress', args: { duration: '1m' } };
const PLAIN_KEYS = ['id', 'name', 'description', 'owner', 'mode', 'vars', 'seed', 'exclusive-with', 'rest', 'expires'];

function Section({ title, children }: { title: string; children: ComponentChildren }): VNode {
  return (
    <Card title={title}>
      <div class="padded stack tight">{children}</div>
    </Card>
  );
}

function Fault({ at, faults }: { at: Path; faults: FaultForm[] }): VNode {
  const { draft, setText } = useContext(EditingContext);
  if (draft.has([...at, 'parallel'])) {
    return (
      <Items at={[...at, 'parallel']} noun="parallel fault" blank={BLANK_FAULT}>
        {(path) => <Fault at={path} faults={faults} />}
      </Items>
    );
  }
  const type = draft.read([...at, 'type']);
  const fault = faults.find((one) => one.type === type);
  const choose = (chosen: string): void =>
    setText(draft.replace(at, { type: chosen, args: { duration: draft.read([...at, 'args', 'duration']) || '1m' } }));
  return (
    <>
      <label class="field">
        type
        <select name={spell([...at, 'type'])} value={type} onChange={(event) => choose(event.currentTarget.value)}>
          {!fault && <option>{type}</option>}
          {[...Map.groupBy(faults, ({ family }) => family)].map(([family, members]) => (
            <optgroup key={family} label={family}>
              {members.map((one) => (
                <option key={one.type} value={one.type}>
                  {one.type}
                </option>
              ))}
            </optgroup>
          ))}
        </select>
        <small>{fault?.summary}</small>
      </label>
      {fault && (
        <Fields key={type} at={[...at, 'args']} of={fault.args} first={['duration', fault.args[0]?.name ?? '']} />
      )}
    </>
  );
}

export function TemplateForm({ forms: { faults, parts } }: { forms: Output<'forms'> }): VNode {
  const { draft, suggestions } = useContext(EditingContext);
  const blankCheck = { metric: suggestions.metric?.[0] ?? '', operator: '<' };
  const check = (path: Path): VNode => (
    <Fields at={path} of={parts.check} first={['metric', 'operator', 'threshold', 'for']} />
  );
  const notices = draft.items(['observability', 'notify']);
  return (
    <>
      <Section title="Name">
        <Fields
          at={[]}
          of={parts.template.filter(({ name }) => PLAIN_KEYS.includes(name))}
          first={['name', 'description']}
        />
      </Section>
      <Section title="Targets">
        <Items at={['target']} noun="selector" blank={{ app: '', instance: '1' }}>
          {(path) => <Fields at={path} of={parts.target} first={['app', 'instance']} />}
        </Items>
      </Section>
      <Section title="Faults">
        <Items at={['faults']} noun="step" blank={BLANK_FAULT}>
          {(path) => <Fault at={path} faults={faults} />}
        </Items>
      </Section>
      <Section title="What counts as healthy">
        <Items at={['observability', 'assertion']} noun="assertion" blank={blankCheck}>
          {check}
        </Items>
        <Items at={['observability', 'guards']} noun="guard" blank={{ http: '' }}>
          {(path) => <Fields at={path} of={parts.guard} first={['http']} />}
        </Items>
        <Fields
          at={['observability']}
          of={parts.observability}
          first={['metrics', 'baseline']}
          except={['guards', 'assertion', 'notify']}
        />
      </Section>
      <Section title="When it runs">
        <Fields at={['schedule']} of={parts.schedule} first={['cron', 'timezone']} except={['blackouts']} />
        <Items at={['schedule', 'blackouts']} noun="blackout" blank={{ days: 'mon-fri', from: '09:00', to: '17:00' }}>
          {(path) => <Fields at={path} of={parts.blackout} />}
        </Items>
        <Items at={['triggers']} noun="trigger" blank={{ on: 'deploy' }}>
          {(path) => <Fields at={path} of={parts.trigger} first={['source', 'application', 'alarm']} />}
        </Items>
      </Section>
      <Section title="Traffic to generate or replay, if any">
        <Fields at={['traffic']} of={parts.traffic} first={['requests', 'rate', 'recording', 'to']} />
      </Section>
      <Section title="Afterwards">
        {(notices.length > 0 ? notices : [['observability', 'notify']]).map((path) => (
          <Fields key={spell(path)} at={path} of={parts.notify} first={['on-failure', 'on-success']} />
        ))}
        <Fields at={['rollback']} of={parts.rollback} first={['recover-within']} except={['post-verify', 'strategy']} />
        <Items at={['rollback', 'post-verify']} noun="check after recovery" blank={blankCheck}>
          {check}
        </Items>
      </Section>
    </>
  );
}
