import { buildSync } from 'esbuild';
import { packagePath } from '../../shared/package-path.ts';

/** The use of a port, and what the adapter behind it then asks of AWS, as `grantText` writes it. */
const USES = [
  ['table.get', 'dynamodb:GetItem'],
  ['table.put', 'dynamodb:PutItem'],
  ['table.delete', 'dynamodb:DeleteItem'],
  ['table.query', 'dynamodb:Query'],
  ['leases.(get|signRead)', 's3:GetObject leases/*'],
  ['leases.(get|list)', 's3:ListBucket leases'],
  ['leases.(put|signFixedWrite|signUploads)', 's3:PutObject leases/*'],
  ['leases.remove', 's3:DeleteObject leases/'],
  ['commands.results', 'ssm:ListCommandInvocations'],
  ['commands.online', 'ssm:DescribeInstanceInformation'],
  ['commands.currentRelease', 'ssm:GetDocument'],
  ['reverter.revert', 'ssm:SendCommand document/Revert'],
  ['reverter.revert', 'ssm:SendCommand instance/*'],
  ['fleet.running', 'ec2:DescribeInstances'],
  ['executions.start', 'states:StartExecution'],
  ['executions.state', 'states:DescribeExecution'],
  ['outbox.notify', 'sqs:SendMessage Notices'],
  ['outbox.publish', 'events:PutEvents'],
  ['schedules.put', 'scheduler:CreateSchedule'],
  ['schedules.put', 'scheduler:UpdateSchedule'],
  ['schedules.put', 'iam:PassRole'],
  ['schedules.remove', 'scheduler:DeleteSchedule'],
  ['calendars.isOpen', 'ssm:GetCalendarState'],
  ['metrics.alarms', 'cloudwatch:DescribeAlarms'],
  ['opsCenter.open', 'ssm:CreateOpsItem'],
  ['opsCenter.resolve', 'ssm:UpdateOpsItem'],
  ['vault.put', 's3:PutObject audit/*'],
  ['vault.get', 's3:GetObjectVersion audit/*'],
  ['vault.versions', 's3:ListBucketVersions audit'],
];

/** The beginnings of the grants that a function's code calls for, on paths that no test may take. */
export function grantsCalledFor(name: string): string[] {
  // Bundling drops what the function cannot reach.
  const [{ text }] = buildSync({
    entryPoints: [packagePath('functions', `${name}.ts`)],
    bundle: true,
    write: false,
    format: 'esm',
    platform: 'node',
    packages: 'external',
  }).outputFiles;
  // A wrapper that passes a method on does not use it.
  const code = text.replace(/^ *(\w+): \(.*\) => .*\.\1\(.*$/gm, '');
  const isUsed = ([use]) => new RegExp(`\\b${use.replace('.', '\\d*\\s*\\.')}\\b`).test(code);
  return USES.filter(isUsed).map(([, grant]) => `${name} ${grant}`);
}
