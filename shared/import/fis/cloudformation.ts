import { MAX_SOURCE_BYTES } from '../../template/source-file.ts';
import type { Candidate, Draft } from '../draft.ts';
import { Fields, isMap, lookUp, refuse } from '../fields.ts';
import { slug } from '../marks.ts';
import { readFisTemplate } from './template.ts';

const MOST_VARIABLES = 100;

function dig(value: unknown, ...keys: string[]): unknown {
  return keys.reduce((inner, key) => (isMap(inner) ? lookUp(inner, key) : undefined), value);
}

/** Works out the functions whose value the file holds. One that needs the deployed stack becomes a variable. */
class Resolver {
  private readonly stack: unknown;
  private readonly draft: Draft;
  private budget = MAX_SOURCE_BYTES;

  constructor(stack: unknown, draft: Draft) {
    this.stack = stack;
    this.draft = draft;
  }

  resolve(value: unknown, key = 'value'): unknown {
    if (Array.isArray(value)) return value.map((item) => this.resolve(item, key));
    if (typeof value === 'string' && value.includes('{{resolve:')) return this.unknown(key, value);
    if (!isMap(value)) return value;
    const [[name = '', argument] = [], another] = Object.entries(value);
    if (!another && (name === 'Ref' || name.startsWith('Fn::'))) return this.call(name, argument, key);
    return Object.fromEntries(Object.entries(value).map(([inner, child]) => [inner, this.resolve(child, inner)]));
  }

  private call(name: string, argument: unknown, key: string): string {
    const [first, second] = Array.isArray(argument) ? argument : [argument];
    if (name === 'Ref' && typeof first === 'string') return this.reference(first);
    if (name === 'Fn::GetAtt' && typeof first === 'string') return this.reference([argument].flat().join('.'));
    if (name === 'Fn::Join' && typeof first === 'string' && Array.isArray(second))
      return second
        .map((item) => this.spend(this.resolve(item, key)) + this.spend(first))
        .join('')
        .slice(0, -first.length || undefined);
    if (name !== 'Fn::Sub' || typeof first !== 'string')
      return this.unknown(key, `${name} ${JSON.stringify(argument)}`);
    return first.replace(/\$\{(!?)([^{}]+)\}/g, (_, literal: string, inner: string) =>
      this.spend(literal ? `\${${inner}}` : this.resolve(dig(second, inner) ?? { Ref: inner }, inner)),
    );
  }

  private spend(text: unknown): string {
    if (typeof text !== 'string') refuse('a CloudFormation function is given a list or a map where it needs text');
    this.budget -= text.length;
    return this.budget < 0 ? refuse("CloudFormation's functions expand to too much text") : text;
  }

  private reference(name: string): string {
    const parameter = dig(this.stack, 'Parameters', name);
    const fallback = dig(parameter, 'Default');
    // The default of an SSM parameter type is the parameter's name, not its value.
    if (typeof fallback === 'string' && !/^AWS::SSM::|List/.test(String(dig(parameter, 'Type')))) {
      this.draft.note(`The stack parameter ${name} is taken at its default.`);
      return fallback;
    }
    const alarm = dig(this.stack, 'Resources', name.replace(/\.Arn$/, ''), 'Properties', 'AlarmName');
    if (typeof alarm === 'string' && !alarm.includes('{{resolve:')) return alarm;
    const example = lookUp(
      { 'AWS::Partition': 'aws', 'AWS::Region': 'us-east-1', 'AWS::AccountId': '000000000000' },
      name,
    );
    return this.unknown(name, name, example);
  }

  private unknown(name: string, what: string, example?: string): string {
    if (this.draft.variables.size > MOST_VARIABLES)
      refuse(`more than ${MOST_VARIABLES} values need the deployed stack`);
    return this.draft.variable(slug(name).replace(/^(?![a-z])/, 'value'), `the deployed value of ${what}`, example);
  }
}

export function stackCandidates(root: Fields, line: number): Candidate[] {
  const stack = { Parameters: root.raw('Parameters'), Resources: root.raw('Resources') };
  const resources = Object.entries(isMap(stack.Resources) ? stack.Resources : {});
  const found = resources.filter(([, resource]) => dig(resource, 'Type') === 'AWS::FIS::ExperimentTemplate');
  if (found.length === 0) refuse('the CloudFormation template holds no AWS::FIS::ExperimentTemplate', 'no-experiment');
  return found.map(([name, resource]) => ({
    line,
    format: 'fis',
    read(draft) {
      draft.name = name;
      if (dig(resource, 'Condition'))
        draft.change('The stack makes this experiment only under a condition, which is not kept.');
      const properties = new Fields(new Resolver(stack, draft).resolve(dig(resource, 'Properties')), `${name}.`);
      readFisTemplate(properties, draft);
      return properties;
    },
  }));
}
