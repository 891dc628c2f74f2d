import { catalogue, findFault } from '../faults/catalogue.ts';
import type { Fault } from '../faults/fault.ts';
import type { Policy } from '../policy/policy.ts';
import { DAY, durationBetween, formatDuration, SECOND, suggest } from '../units/index.ts';
import type { Entry } from './document/entry.ts';
import { part, parts, readFields, required, value } from './document/shape.ts';
import { name, unknownName } from './names.ts';
import type { FaultUse, Template } from './template.ts';

export const faultDuration = durationBetween(SECOND, DAY);

export const faultShape = {
  type: required(value(name, 'One of the faults that `squall faults` lists')),
  args: part({ special: 'anything' }, "The fault's arguments, and its duration"),
  duration: part({ special: 'refused' }, 'Belongs under args'),
};

export const parallelShape = {
  parallel: required(parts({ special: 'fault' }, 'Faults that are injected together and undone together')),
};

interface ReadFault {
  entry: Entry;
  info: Fault;
  use: FaultUse;
}

export function readStep(entry: Entry, policy: Policy | undefined): FaultUse[] {
  const entries = entry.has('parallel') ? readFields(entry, parallelShape).parallel : [entry];
  if (entries.length === 0 || entries.length > 10)
    entry.at('parallel').fail('a step holds 1 to 10 faults', 'Add or remove faults.');
  const faults = entries.slice(0, 10).flatMap((one) => readFault(one, policy) ?? []);
  faults.forEach(({ entry: later, info }, index) => {
    if (info.via === 'api' && entries.length > 1) {
      later
        .at('type')
        .fail('a fault made through the AWS or Kubernetes API cannot share a step', 'Give it a step of its own.');
      return;
    }
    for (const earlier of faults.slice(0, index)) {
      const shared = info.claims.find((claim) => earlier.info.claims.includes(claim));
      if (shared)
        later
          .at('type')
          .fail(
            `clashes with ${earlier.info.type} in the same step: both take over "${shared}"`,
            'Put them in separate steps.',
          );
    }
  });
  return faults.map(({ use }) => use);
}

function readFault(entry: Entry, policy: Policy | undefined): ReadFault | undefined {
  if (entry.text !== undefined)
    return entry.fail('a fault has a type and args', `Write { type: ${entry.text}, args: { duration: 1m } }.`);
  if (entry.has('parallel'))
    return entry.at('parallel').failKey('parallel steps cannot be nested', 'List the faults in one step.');
  const info = findFault(entry.at('type').text?.trim().toLowerCase() ?? '');
  const misplaced = entry.has('duration');
  if (misplaced) entry.at('duration').failKey('the duration is an argument of the fault', 'Move it under "args".');
  const { type, args } = readFields(entry, faultShape);
  if (type && !info)
    entry.at('type').fail(
      'unknown fault type',
      suggest(
        type,
        catalogue.map((fault) => fault.type),
      ),
    );
  if (info) args.parse(info.args, ['duration']);
  if (info?.family === 'database') checkDatabase(args.at('target-db'), policy);
  const longestMs = policy?.limits.faultDurationMs ?? DAY;
  const written = args.at('duration');
  const needed = written.present || (info && info.defaultDurationMs === undefined && !misplaced);
  const durationMs = needed ? written.parse(faultDuration) : info?.defaultDurationMs;
  if (durationMs && durationMs > longestMs) {
    const limit = formatDuration(longestMs);
    written.fail(
      `over the policy's limit fault-duration of ${limit}`,
      `Use ${limit} or less, or raise the limit in squall.yaml.`,
    );
  }
  return (
    info && { entry, info, use: { type: info.type, args: args.without(['duration']), durationMs: durationMs ?? 0 } }
  );
}

/** The fault's own schema also takes the address that a run fills in. A template may only name a database. */
function checkDatabase(entry: Entry, policy: Policy | undefined): void {
  if (entry.text === undefined) {
    if (entry.tree.value !== null)
      entry.fail('a database is given by its name', 'Name one of "databases" in squall.yaml.');
    return;
  }
  const where = 'under "databases" in squall.yaml';
  if (!policy) entry.warn('the database was not checked, since no squall.yaml was found', `Define it ${where}.`);
  else if (!Object.hasOwn(policy.databases, entry.text))
    unknownName(entry, 'database', Object.keys(policy.databases), where);
}

/** Two holders would each take what the other leaves. */
export function checkOneHolder({ steps, targets }: Template, entries: Entry[]): void {
  const fault = steps.flat().find(({ type }) => findFault(type)?.family === 'database');
  if (!fault) return;
  const amount = targets[0]?.amount;
  const isOne = !amount || ('instances' in amount && amount.instances <= 1);
  const place = isOne ? entries[1] : entries[0];
  place?.fail(`only one host may hold the connections of ${fault.type}`, 'Write one selector, with instance: 1.');
}
