import { type Command, Option } from 'commander';
import type { FaultInfo } from '../shared/faults/fault.ts';
import type { Problem } from '../shared/template/problem.ts';
import { badInput } from './errors.ts';
import { type FaultArgument, faultArguments } from './fault-arguments.ts';
import { addPair, repeated } from './options.ts';

/** A flag of `inject`, and where its value goes in the template. */
interface Field {
  part: 'target' | 'args' | 'guards';
  key: string;
  option: Option;
}

function once(flag: string): (value: string, earlier?: string) => string {
  return (value, earlier) => {
    if (earlier !== undefined) throw badInput(`--${flag} is given twice.`, 'It takes one value.');
    return value;
  };
}

function optionFor({ name, description, kind, required, default: fallback, choices }: FaultArgument): Option {
  const notes = [
    required && 'required',
    fallback && `default: ${fallback}`,
    (kind === 'list' || kind === 'map') && 'may be repeated',
  ];
  const help = notes.some(Boolean) ? `${description} (${notes.filter(Boolean).join('; ')})` : description;
  if (kind === 'switch') return new Option(`--${name} [true|false]`, help);
  if (kind === 'list') return new Option(`--${name} <value>`, help).argParser(repeated);
  if (kind === 'map') return new Option(`--${name} <name=value>`, help).argParser(addPair);
  const option = new Option(`--${name} <value>`, help).argParser(once(name));
  // Shown and completed, while the schema decides: it takes other spellings too.
  option.argChoices = choices;
  return option;
}

/** Faults have their own `percent`, `zone` and `host`, so the selector's flags start with `target-`. */
const SELECTOR: [flag: string, key: string, kind: FaultArgument['kind'], description: string][] = [
  ['app', 'app', 'value', "The hosts' app tag, or the pods' app label."],
  ['instance', 'instance', 'value', 'How many targets.'],
  ['target-percent', 'percent', 'value', 'What share of them, in place of --instance.'],
  ['target-id', 'ids', 'list', 'Exactly this host.'],
  ['target-zone', 'zone', 'value', 'Only targets in this zone.'],
  ['target-label', 'labels', 'map', 'Only targets with this tag or label.'],
  ['cluster', 'cluster', 'value', 'Targets pods or nodes of this EKS cluster.'],
  ['namespace', 'namespace', 'value', "The pods' namespace."],
  ['workload', 'workload', 'value', 'Only the pods of this workload, such as deployment/orders.'],
  ['container', 'container', 'value', "The pod's container, or a Docker container on each host."],
  ['target-kind', 'kind', 'value', "With node, the cluster's nodes in place of its pods."],
  ['target-pod', 'pods', 'list', 'Exactly this pod.'],
  ['target-node', 'nodes', 'list', 'Only this node, or the pods on it.'],
];

export function fieldsOf(fault: FaultInfo): Field[] {
  const field = (part: Field['part'], key: string, argument: FaultArgument): Field => ({
    part,
    key,
    option: optionFor(argument).helpGroup({ args: 'Fault:', target: 'Targets:', guards: 'Checks:' }[part]),
  });
  const guard = 'Stop when this URL is unhealthy. With no guard the verdict is inconclusive.';
  return [
    ...faultArguments(fault).map((argument) => field('args', argument.name, argument)),
    ...SELECTOR.map(([name, key, kind, description]) =>
      field('target', key, { name, kind, description, required: false }),
    ),
    field('guards', 'http', { name: 'guard', kind: 'list', description: guard, required: false }),
  ];
}

/** The template that the flags spell. */
export function adHocTemplate(type: string, fields: Field[], command: Command): object {
  const values = (wanted: Field['part']): Record<string, unknown> =>
    Object.fromEntries(
      fields
        .filter(({ part }) => part === wanted)
        .map(({ key, option }) => [key, command.getOptionValue(option.attributeName())]),
    );
  const target = values('target');
  const guards = (values('guards').http as string[] | undefined)?.map((http) => ({ http }));
  // One id for each fault and service, so that injections into different services do not forbid each other.
  const service = [
    target.app ?? target.ids ?? target.workload ?? target.pods ?? target.nodes,
    target.namespace,
    target.cluster,
  ];
  const name = ['inject', type, ...service].join('-').toLowerCase();
  return {
    id: name
      .replace(/[^a-z0-9]+/g, '-')
      .slice(0, 60)
      .replace(/-$/, ''),
    mode: command.getOptionValue('observe') ? 'observe' : 'inject',
    target,
    faults: [{ type, args: values('args') }],
    observability: guards && { guards },
  };
}

/** A problem in that template, in terms of the flag behind it. */
export function flagProblem({ path, value, message, remedy }: Problem, fields: Field[]): string {
  const steps = path.split(/[.[\]]+/);
  const field = fields.find(({ part, key }) => steps.includes(part) && steps.includes(key));
  if (!field && steps.includes('target')) {
    return [
      message.includes(' cannot be aimed ') ? `${message}. ${remedy}` : 'Say which hosts.',
      'Give --app with either --instance or --target-percent, or give --target-id.',
      'For pods, add --cluster and --namespace. For nodes, use --cluster and --target-kind node in place of --app.',
    ].join('\n  ');
  }
  const subject = field ? `${field.option.long}${value === undefined ? '' : ` ${value}`}: ` : '';
  return `${subject}${message}\n  ${remedy}`;
}
