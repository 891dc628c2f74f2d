import { createInterface } from 'node:readline/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Command } from 'commander';
import type { Call } from '../../shared/aws/api-client.ts';
import type { StackState, Stacks } from '../../shared/aws/stacks.ts';
import type { Status } from '../../shared/run/fleet-state.ts';
import { CLEAN_EXIT } from '../../shared/stack/settings.ts';
import { MINUTE, SECOND } from '../../shared/units/duration.ts';
import { stackName } from '../aws-settings.ts';
import { connect, explainAwsError } from '../connect.ts';
import { badInput, CliError, EXIT } from '../errors.ts';
import { emit, note } from '../output.ts';
import { targetStack } from '../stack/target.ts';

interface Options {
  yes?: boolean;
  stopRuns?: boolean;
  force?: boolean;
}

const POLL_MS = 2 * SECOND;
const CLEAN_UP_MS = 10 * MINUTE;

function kept({ outputs }: StackState): { name: string; what: string }[] {
  return [
    { name: outputs.AuditBucketName, what: 'the audit bucket, under Object Lock' },
    { name: outputs.TableName, what: 'the table, with templates, runs and the audit chains' },
    { name: outputs.LeaseBucketName, what: 'the lease bucket, which empties itself' },
  ].flatMap(({ name, what }) => (name ? [{ name, what }] : []));
}

async function confirm(): Promise<void> {
  if (!process.stdin.isTTY) throw badInput('Nothing was removed, because nobody can be asked.', 'Add --yes.');
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await terminal.question(`Type ${stackName()} to remove it: `).finally(() => terminal.close());
  if (answer.trim() !== stackName()) throw new CliError('cancelled', 'Nothing was removed.');
}

/** Without the stack, nothing would finish cleaning these. */
function refuseQuarantine({ quarantined }: Status): void {
  if (quarantined.length === 0) return;
  throw new CliError('quarantined', `These may still carry a fault: ${quarantined.map(({ id }) => id).join(', ')}.`, {
    remedy: 'Check each as docs/runbook.md says, then `squall hosts release` it.',
    exitCode: EXIT.unconfirmed,
  });
}

async function stopEverything(call: Call, stopRuns?: boolean): Promise<void> {
  const before = await call('status', {});
  refuseQuarantine(before);
  if (before.runs.length > 0 && !stopRuns) {
    throw new CliError('runs-live', `These runs have not ended: ${before.runs.map(({ id }) => id).join(', ')}.`, {
      remedy: 'Wait for them, or add --stop-runs.',
    });
  }
  // Also with no run live, so that none starts in a half-deleted stack.
  await call('kill', { reason: 'The stack is being removed' });
  note('The kill switch is engaged. If the stack stays after all, run `squall kill --release`.');
  for (const deadline = Date.now() + CLEAN_UP_MS; Date.now() < deadline; await sleep(POLL_MS)) {
    const status = await call('status', {});
    refuseQuarantine(status);
    if (status.runs.length + status.faulted.length === 0) return;
  }
  throw new CliError('runs-live', 'Some runs have still not ended, so nothing was removed.', {
    remedy: 'See `squall status`.',
    exitCode: EXIT.unconfirmed,
  });
}

async function remove(stacks: Stacks, id: string, force?: boolean, keep?: string[]): Promise<void> {
  await stacks.startDeleting(id, keep);
  note(`Removing ${stackName()}...`);
  let stack: StackState | undefined;
  do {
    await sleep(POLL_MS);
    stack = await stacks.describe(id);
  } while (stack?.status === 'DELETE_IN_PROGRESS');
  if (!stack || stack.status === 'DELETE_COMPLETE') return;

  const reasons = await stacks.undeleted(id);
  const objector = Object.keys(reasons).find((logicalId) => logicalId.includes(CLEAN_EXIT));
  if (objector && force && !keep) {
    note(`Going on regardless: ${reasons[objector]}`);
    return remove(stacks, id, force, [objector]);
  }
  const why = Object.values(reasons).join(' ') || stack.statusReason;
  throw new CliError('destroy-failed', `The stack is ${stack.status}: ${why}`, {
    remedy: objector
      ? 'To remove it although a fault may be left, add --force.'
      : 'A managed policy that is still attached to a role is the usual cause. Mend it and run this again.',
  });
}

async function destroy({ yes, stopRuns, force }: Options): Promise<void> {
  const { stacks, stack } = await targetStack();
  if (!stack) {
    throw new CliError('no-deployment', `There is no stack ${stackName()} in this account and Region.`, {
      remedy: 'Check AWS_PROFILE, AWS_REGION and SQUALL_STACK.',
    });
  }
  const keeps = kept(stack).map(({ name, what }) => `  ${name}: ${what}`);
  if (!yes) {
    note([`This removes ${stack.id} with its schedules and logs. It keeps:`, ...keeps].join('\n'));
    await confirm();
  }
  // A stack that was never completed, or is half deleted, has no API to ask.
  if (!force && stack.outputs.ApiUrl && !stack.status.startsWith('DELETE_')) {
    await stopEverything((await connect()).call, stopRuns);
  }
  await remove(stacks, stack.id, force).catch((error: unknown) => {
    throw explainAwsError(error);
  });
  emit({ stack: stackName(), removed: true, kept: kept(stack) }, () => [
    `Removed ${stackName()}. It kept:`,
    ...keeps,
    "Hosts keep their `squall` tag and /var/lib/squall. docs/deploy.md says how to remove all that's left.",
  ]);
}

export function register(command: Command): void {
  command
    .option('-y, --yes', 'do not ask first')
    .option('--stop-runs', 'stop live runs and wait for their clean-up, where it would refuse')
    .option('--force', 'remove the stack even when clean-up cannot be confirmed')
    .action(destroy);
}
