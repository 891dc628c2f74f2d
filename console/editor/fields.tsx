import { type ComponentChildren, createContext, type VNode } from 'preact';
import { useContext, useId, useState } from 'preact/hooks';
import type { FormField } from '../../shared/api/console-calls.ts';
import type { Problem } from '../../shared/template/problem.ts';
import { type Draft, type Path, spell } from './draft.ts';

export interface Editing {
  draft: Draft;
  problems: Problem[];
  setText(text: string): void;
  /** Values to offer, by the name of the field. */
  suggestions: Record<string, string[]>;
}

export const EditingContext = createContext(undefined as unknown as Editing);

function Problems({ path, id }: { path: Path; id?: string }): VNode {
  const here = useContext(EditingContext).problems.filter((problem) => problem.path === spell(path));
  return (
    <div id={id}>
      {here.map(({ message, remedy }) => (
        <p key={message} class="problem">
          {message}. {remedy}
        </p>
      ))}
    </div>
  );
}

function Field({ at, field }: { at: Path; field: FormField }): VNode {
  const { draft, problems, setText, suggestions } = useContext(EditingContext);
  const { name, kind, description, required } = field;
  const path = [...at, name];
  const id = useId();
  // A list that is half typed does not read back as it was typed.
  const [typing, setTyping] = useState<string>();
  const stored = draft.read(path, kind);
  const choices = kind === 'switch' ? ['true', 'false'] : (field.choices ?? suggestions[name]);
  return (
    <div class={name === 'description' ? 'field whole' : 'field'}>
      <label for={id}>
        {name}
        {required && (
          <span class="muted" aria-hidden="true">
            {' '}
            *
          </span>
        )}
      </label>
      <input
        id={id}
        name={spell(path)}
        value={typing ?? stored ?? ''}
        disabled={stored === undefined}
        placeholder={
          stored === undefined
            ? 'Edit this in the YAML'
            : (field.default ?? { list: 'one, another', map: 'key: value' }[kind as string])
        }
        list={choices && `${id}-choices`}
        autocomplete="off"
        spellcheck={false}
        aria-required={required}
        aria-invalid={problems.some((problem) => problem.path === spell(path))}
        aria-describedby={`${id}-problems ${id}-about`}
        onInput={({ currentTarget: { value } }) => {
          setTyping(value);
          setText(draft.write(path, value, kind));
        }}
        onBlur={() => setTyping(undefined)}
      />
      {choices && (
        <datalist id={`${id}-choices`}>
          {choices.map((choice) => (
            <option key={choice} value={choice} />
          ))}
        </datalist>
      )}
      <Problems path={path} id={`${id}-problems`} />
      <small id={`${id}-about`}>{description}</small>
    </div>
  );
}

interface FieldsProps {
  at: Path;
  of: FormField[];
  /** Shown at once, with the required ones and those that the template came with. The others fold away. */
  first?: string[];
  except?: string[];
}

export function Fields({ at, of, first = [], except = [] }: FieldsProps): VNode {
  const { draft } = useContext(EditingContext);
  const fields = of.filter(({ name }) => !except.includes(name));
  // Decided once, so that a field does not move while it is typed in.
  const [given] = useState(() => fields.map(({ name }) => name).filter((name) => draft.has([...at, name])));
  const isFirst = ({ name, required }: FormField): boolean => required || first.includes(name) || given.includes(name);
  const grid = (some: FormField[]): VNode => (
    <div class="fields">
      {some.map((field) => (
        <Field key={field.name} at={at} field={field} />
      ))}
    </div>
  );
  const rest = fields.filter((field) => !isFirst(field));
  return (
    <>
      {grid(fields.filter(isFirst))}
      {at.length > 0 && <Problems path={at} />}
      {rest.length > 0 && (
        <details>
          <summary>More: {rest.map(({ name }) => name).join(', ')}</summary>
          {grid(rest)}
        </details>
      )}
    </>
  );
}

interface ItemsProps {
  at: Path;
  noun: string;
  blank: object;
  children(path: Path): ComponentChildren;
}

export function Items({ at, noun, blank, children }: ItemsProps): VNode {
  const { draft, setText } = useContext(EditingContext);
  const paths = draft.items(at);
  return (
    <>
      {paths.map((path, index) => (
        <fieldset key={`${index} of ${paths.length}`} class="item">
          <legend>
            {noun} {index + 1}
          </legend>
          <button
            type="button"
            class="quiet remove"
            aria-label={`Remove ${noun} ${index + 1}`}
            onClick={() => setText(draft.remove(path))}
          >
            Remove
          </button>
          {children(path)}
        </fieldset>
      ))}
      {paths[0] !== at && <Problems path={at} />}
      <div>
        <button type="button" onClick={() => setText(draft.append(at, blank))}>
          Add {noun}
        </button>
      </div>
    </>
  );
}
