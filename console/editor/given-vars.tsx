import type { VNode } from 'preact';
import { Card } from '../ui/layout.tsx';
import type { Content } from './merge.ts';

type Vars = Content['vars'];

/** They are stored beside the text, so the YAML can neither show nor change them. */
export function GivenVars({ vars, setVars }: { vars: Vars; setVars(vars: Vars): void }): VNode | null {
  const given = Object.entries(vars);
  if (given.length === 0) return null;
  return (
    <Card title="Variables given with --var">
      <div class="padded stack tight">
        <p class="muted">These win over the defaults under vars in the YAML.</p>
        {given.map(([name, value]) => (
          <div key={name} class="filters">
            <label>
              {name}
              <input
                name={`--var ${name}`}
                value={value}
                onInput={(event) => setVars({ ...vars, [name]: event.currentTarget.value })}
              />
            </label>
            <button
              type="button"
              aria-label={`Use the default of ${name}`}
              onClick={() => setVars(Object.fromEntries(given.filter(([other]) => other !== name)))}
            >
              Use the default
            </button>
          </div>
        ))}
      </div>
    </Card>
  );
}
