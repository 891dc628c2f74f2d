import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import type { Command } from 'commander';
import type { Account } from '../../shared/aws/account.ts';
import { defaultPolicy } from '../../shared/policy/defaults.ts';
import { findPolicy } from '../../shared/policy/find.ts';
import { parsePolicy } from '../../shared/policy/parse.ts';
import type { Policy } from '../../shared/policy/policy.ts';
import { runsAtOnce } from '../../shared/stack/load-policy.ts';
import { stackName } from '../aws-settings.ts';
import { explainAwsError } from '../connect.ts';
import { badInput, CliError } from '../errors.ts';
import { readText } from '../files.ts';
import { emit, note } from '../output.ts';
import { cdkBootstrap, cdkDeploy, synthesise } from '../stack/cdk.ts';
import { targetStack, wasDeployed } from '../stack/target.ts';
import { columns } from '../table.ts';

interface Options {
  dryRun?: boolean;
  bootstrap?: boolean;
  config?: string;
  out?: string;
  yes?: boolean;
}

function checkedPolicy(config?: string): { file?: string; policy: Policy } {
  const source = config === undefined ? findPolicy(process.cwd(), '') : { file: config, text: readText(config) };
  if (!source) return { policy: defaultPolicy('production') };
  const { policy, problems } = parsePolicy(source);
  if (!policy) throw badInput(`${source.file} is not valid, so nothing was deployed.`, undefined, problems);
  return { file: resolve(source.file), policy };
}

async function checkedAccount({ bootstrap }: Options, policyFile?: string): Promise<Account> {
  const { stack } = await targetStack();
  if (stack && wasDeployed(stack) && !policyFile) {
    throw badInput(
      'No squall.yaml is here or above, and deploying without one would drop the deployed blackouts, limits and channels.',
      'Run this beside your squall.yaml, or name it with --config.',
    );
  }
  const { describeAccount } = await import('../../shared/aws/account.ts');
  const account = await describeAccount().catch((error: unknown) => {
    throw explainAwsError(error);
  });
  if (account.bootstrapped === false && !bootstrap) {
    throw new CliError('not-bootstrapped', `The CDK has no bootstrap stack in ${account.region} of this account.`, {
      remedy: 'Add --bootstrap. It creates a bucket for assets, and roles that deploy with AdministratorAccess.',
    });
  }
  return account;
}

async function deploy(options: Options): Promise<void> {
  const { dryRun = false, config, out, yes } = options;
  const { file, policy } = checkedPolicy(config);
  const account = dryRun ? undefined : await checkedAccount(options, file);
  note(file ? `Policy: ${file} (${policy.preset})` : 'No squall.yaml was found, so the production preset applies.');
  if (!policy.page) note('The policy names no `page` channel, so nothing will run unattended.');
  const runs = runsAtOnce(policy, account?.concurrency);
  if (runs < policy.limits.concurrentRuns) {
    note(
      `Lambda allows this account ${account?.concurrency} executions at once, so at most ${runs} runs will be live together. For more, raise that quota and deploy again.`,
    );
  }

  const scratch = mkdtempSync(join(tmpdir(), 'squall-deploy-'));
  try {
    const assembly = out ? resolve(out) : join(scratch, 'assembly');
    const resources = synthesise(assembly, file, account?.concurrency);
    const result = { stack: stackName(), dryRun, policyFile: file ?? null, assembly: out ? assembly : null, resources };
    if (!account) {
      emit(result, () => [
        ...columns(Object.entries(resources).map(([type, count]) => [String(count), type])),
        `The stack ${stackName()} synthesises. Nothing was deployed.`,
      ]);
      return;
    }
    const shipment = { assembly, scratch, region: account.region };
    if (account.bootstrapped === false) cdkBootstrap(shipment);
    const outputs = cdkDeploy(shipment, yes);
    emit({ ...result, outputs }, () => `Deployed ${stackName()} in ${account.region}. Next: \`squall doctor\`.`);
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

export function register(command: Command): void {
  command
    .option('--dry-run', 'only synthesise the stack; needs no AWS account')
    .option('--bootstrap', "first create the CDK's bootstrap stack, if the account and Region have none")
    .option('--config <file>', 'the policy to ship (default: the nearest squall.yaml)')
    .option('--out <folder>', 'keep the template and its assets here')
    .option('-y, --yes', 'do not ask before widening IAM permissions')
    .action(deploy);
}
