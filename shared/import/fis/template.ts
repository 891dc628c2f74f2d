import type { Draft } from '../draft.ts';
import { type Fields, invalid, lookUp, refuse } from '../fields.ts';
import { ACTIONS, documentOf } from './actions.ts';
import { nameIn } from './targets.ts';

const MOST_ACTIONS = 200;

/** Names them all at once, since mending one would not be enough. */
function refuseUnknown(actions: Fields): void {
  const unknown = actions.keys().flatMap((name) => {
    const action = actions.at(name);
    const id = action.need('actionId');
    const parameters = action.at('parameters');
    const isForeign =
      id === 'aws:ssm:start-automation-execution' || (id === 'aws:ssm:send-command' && !documentOf(parameters));
    if (isForeign) return `${id} with the document ${nameIn(parameters.need('documentArn'))}`;
    return lookUp(ACTIONS, id) ? [] : id;
  });
  if (unknown.length > 0) refuse(`Squall has no fault like ${[...new Set(unknown)].join(', ')}`, 'no-fault');
}

function placeActions(actions: Fields, targets: Fields, draft: Draft): void {
  const ends = new Map<string, number | 'open'>();
  const unused = new Set(targets.keys());

  function endOf(name: string): number {
    const known = ends.get(name);
    if (known === 'open') invalid(`startAfter goes round in a circle at ${name}`);
    if (known !== undefined) return known;
    if (!actions.keys().includes(name)) invalid(`startAfter names ${name}, and there is no such action`);
    ends.set(name, 'open');
    const action = actions.at(name);
    action.skip('description');
    const target = (key: string): Fields => {
      const named = action.at('targets').need(key);
      if (!targets.has(named)) action.at('targets').invalid(key, 'there is no such target');
      unused.delete(named);
      return targets.at(named);
    };
    const fromMs = Math.max(0, ...[...new Set(action.list('startAfter'))].map(endOf));
    const endMs = action.choose('actionId', ACTIONS)({ parameters: action.at('parameters'), draft, fromMs, target });
    ends.set(name, endMs);
    return endMs;
  }

  draft.endMs = Math.max(0, ...actions.keys().map(endOf));
  for (const name of targets.skip(...unused)) draft.note(`No action uses ${name}.`);
}

export function readFisTemplate(root: Fields, draft: Draft): void {
  const actions = root.at('actions');
  if (actions.keys().length > MOST_ACTIONS) root.reject('actions', `holds more than ${MOST_ACTIONS}`);
  refuseUnknown(actions);
  draft.description = root.text('description');
  draft.name = root.pairs('tags').Name || draft.name || actions.keys().sort()[0] || '';
  draft.replace(
    root,
    ['roleArn'],
    "Squall's policy limits what may be faulted, so carry over any conditions of the role",
  );
  root.skip('clientToken', 'id', 'arn', 'creationTime', 'lastUpdateTime', 'targetAccountConfigurationsCount');
  draft.without(
    root,
    ['logConfiguration', 'experimentReportConfiguration'],
    'Squall keeps its own record and report of each run',
  );
  const options = root.at('experimentOptions');
  options.choose('accountTargeting', { 'single-account': true }, 'single-account');
  if (options.choose('emptyTargetResolutionMode', { fail: false, skip: true }, 'fail'))
    draft.change('A run that finds no target is refused, where FIS would skip the action.');
  for (const condition of root.each('stopConditions')) {
    if (condition.choose('source', { none: false, 'aws:cloudwatch:alarm': true }))
      draft.alarms.add(condition.need('value'));
  }
  placeActions(actions, root.at('targets'), draft);
}
