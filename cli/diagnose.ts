import type { TemplateView } from '../shared/governance/stored-template.ts';
import type { Policy } from '../shared/policy/policy.ts';
import { counted, dateTime } from '../shared/report/words.ts';
import type { Status } from '../shared/run/fleet-state.ts';
import type { SelfCheckResult } from '../shared/triggers/self-check-result.ts';
import { HOUR } from '../shared/units/duration.ts';
import type { InspectedHost } from './inspected-hosts.ts';

export interface Diagnosis {
  subject: string;
  state: 'ok' | 'warning' | 'problem';
  detail: string;
  remedy?: string;
}

export interface Facts {
  now: number;
  policy: Policy;
  status: Status;
  hosts: InspectedHost[];
  templates: TemplateView[];
  selfCheck: SelfCheckResult | null;
}

type Finding = Omit<Diagnosis, 'subject'>;

const SELF_CHECK_OVERDUE_MS = 26 * HOUR;

const ok = (detail: string): Finding => ({ state: 'ok', detail });
const warning = (detail: string, remedy: string): Finding => ({ state: 'warning', detail, remedy });
const problem = (detail: string, remedy: string): Finding => ({ state: 'problem', detail, remedy });

function killSwitch({ status }: Facts): Finding[] {
  if (!status.killSwitch) return [ok('off')];
  const { by, reason } = status.killSwitch;
  return [problem(`engaged by ${by}: ${reason}`, 'When it is safe, run `squall kill --release`.')];
}

function paging({ policy }: Facts): Finding[] {
  if (policy.page) return [ok(`Squall's alarms go to ${policy.page}`)];
  return [problem('no channel, so nothing runs unattended', 'Set `page:` in squall.yaml, then run `squall deploy`.')];
}

function selfCheck({ selfCheck: latest, now }: Facts): Finding[] {
  if (!latest)
    return [
      warning('none yet', 'It runs once a day. `squall inject noop --app NAME --instance 1` tries the pipeline now.'),
    ];
  const when = dateTime(latest.at);
  const remedy = `See ${latest.runId ? `\`squall runs show ${latest.runId}\` and ` : ''}docs/runbook.md.`;
  if (latest.problems.length > 0) return [problem(`failed at ${when}: ${latest.problems.join('; ')}`, remedy)];
  if (now - latest.at > SELF_CHECK_OVERDUE_MS) return [problem(`none since ${when}`, 'See docs/runbook.md.')];
  return [ok(`passed at ${when}`)];
}

function hosts({ hosts: all }: Facts): Finding[] {
  if (all.length === 0) return [problem('none has opted in', 'Run `squall hosts enable --app NAME`.')];
  const each = (affected: InspectedHost[], make: typeof problem, what: string, remedy: string): Finding[] =>
    affected.length > 0 ? [make(`${what}: ${affected.map(({ id }) => id).join(', ')}`, remedy)] : [];
  const ssm = 'Start the SSM Agent, and give the host an instance profile and a route to SSM: see docs/deploy.md.';
  const lacked = [...new Set(all.flatMap(({ lacking = {} }) => Object.values(lacking).flat()))];
  const found = [
    ...each(
      all.filter(({ online }) => !online),
      problem,
      'not online in SSM',
      ssm,
    ),
    ...each(
      all.filter(({ online, faults }) => online && !faults),
      problem,
      'online, but ran no command',
      ssm,
    ),
    ...each(
      all.filter(({ s3Problem }) => s3Problem),
      problem,
      `cannot read the lease bucket (${all.find(({ s3Problem }) => s3Problem)?.s3Problem})`,
      'Give the subnet a route to S3, such as a gateway endpoint: see docs/deploy.md.',
    ),
    ...each(
      all.filter(({ lacking = {} }) => Object.keys(lacking).length > 0),
      warning,
      `some faults lack their tools (${lacked.join(', ')})`,
      'Run `squall hosts prepare --app NAME`.',
    ),
    ...each(
      all.filter(({ quarantined }) => quarantined),
      problem,
      'quarantined',
      'Check each by hand, then run `squall hosts release ID`.',
    ),
    ...each(
      all.filter(({ app }) => !app),
      warning,
      'no app tag',
      'Tag each with app=NAME, so that templates can select it.',
    ),
  ];
  return found.length > 0
    ? found
    : [ok(`${counted(all.length, 'host')} opted in, online in SSM, with a route to S3 and every tool`)];
}

function templates({ templates: all }: Facts): Finding[] {
  const blocked = all.flatMap(({ id, blockers: [first] }) =>
    first ? [warning(`${id}: ${first.reason}`, first.remedy)] : [],
  );
  return blocked.length > 0 ? blocked : [ok(`${all.length} applied, none blocked`)];
}

export function diagnose(facts: Facts): Diagnosis[] {
  const checks = { 'kill switch': killSwitch, paging, 'self-check': selfCheck, hosts, templates };
  return Object.entries(checks).flatMap(([subject, check]) => check(facts).map((finding) => ({ subject, ...finding })));
}
